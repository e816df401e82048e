//! A gateway that floods, sends too much, or dies in the middle of a reply.

use creel::mock::RequestOutcome;
use serde_json::json;

use super::{MIB, growth, home_with, peak};
use crate::support::{Gateway, assert_has};

#[test]
fn a_reply_that_is_cut_short_is_read_again_and_never_written_again() {
    let gateway = Gateway::start();
    let home = home_with("").using(&gateway);
    let (mut client, jobs) = (home.serve(&[]), gateway.job_count());
    gateway.next("cron.status", RequestOutcome::CutAnswer);
    assert_eq!(client.call("openclaw_cron_status", json!({})).code(), "OK");

    gateway.next("cron.add", RequestOutcome::CutAnswer);
    let job = json!({ "name": "ping", "intervalMinutes": 5, "message": "ping" });
    assert_eq!(client.call("openclaw_cron_add_every", job).code(), "OUTCOME_UNKNOWN");
    assert_eq!(client.call("openclaw_cron_status", json!({})).code(), "OK");
    assert_eq!(gateway.job_count(), jobs + 1);
}

#[test]
fn a_reply_of_25_mib_is_paged_and_a_larger_one_is_refused_by_name() {
    let gateway = Gateway::start();
    let home = home_with("").using(&gateway).env("OPENCLAW_RETRY_ATTEMPTS", 1);
    let mut client = home.serve(&[]);
    let mut read = |bytes| {
        gateway.next("cron.status", RequestOutcome::Pad(bytes));
        let before = peak(&client.child);
        let reply = client.call("openclaw_cron_status", json!({}));
        (reply, growth(before, &client.child))
    };
    read(0);
    let (refused, grown) = read(40 * MIB);
    assert_has(refused.text(), &["32 MiB"]);
    assert!(grown < 16, "{grown} MiB");

    let (paged, grown) = read(25 * MIB);
    assert!(paged.code() == "OK" && paged.text().len() <= 64 << 10);
    assert!(grown < 12 * 25, "{grown} MiB");
}

#[test]
fn a_flood_of_events_takes_bounded_memory_and_calls_go_on() {
    let gateway = Gateway::start();
    let home = home_with("").using(&gateway);
    let mut client = home.serve(&[]);
    let wait = json!({ "events": ["cron"], "timeoutMs": 0 });
    let cursor = client.call("openclaw_events_wait", wait).json()["cursor"].take();
    let (before, payload) = (peak(&client.child), json!("x".repeat(16 << 10)));
    // 100 MiB, in bursts that the mock passes on whole.
    for _ in 0..32 {
        (0..200).for_each(|_| gateway.mock.emit("chat", payload.clone()));
        for _ in 0..8 {
            assert_eq!(client.call("openclaw_cron_status", json!({})).code(), "OK");
        }
    }
    let wait = json!({ "events": ["cron"], "cursor": cursor });
    assert_eq!(client.call("openclaw_events_wait", wait).json()["missed"], true);
    assert!(growth(before, &client.child) < 16);
    assert_eq!(gateway.seen("connect").len(), 1);
}
