use serde_json::{Value, json};

use super::{Plane, methods};

fn refusal(plane: &mut Plane, method: &str, params: Value) -> String {
    plane.call(method, &params).unwrap_err()["message"].as_str().unwrap().into()
}

fn job(schedule: Value) -> Value {
    json!({ "name": "a", "schedule": schedule, "payload": { "kind": "agentTurn", "message": "hi" } })
}

#[test]
fn it_starts_with_a_job_and_a_session() {
    let mut plane = Plane::seeded();
    assert_eq!(plane.call("cron.list", &json!({})).unwrap()["jobs"][0]["id"], "sample-weekly");
    assert_eq!(plane.call("sessions.list", &json!({})).unwrap()["count"], 1);
    assert_eq!(plane.take_events(), []);
}

#[test]
fn a_job_is_kept_and_announced() {
    let mut plane = Plane::seeded();
    let added = plane.call("cron.add", &job(json!({ "kind": "every", "everyMs": 1000 }))).unwrap();
    let id = json!({ "id": added["id"] });
    plane.call("cron.run", &id).unwrap();
    assert_eq!(plane.call("cron.runs", &id).unwrap()["total"], 1);
    plane.call("cron.remove", &id).unwrap();
    assert!(refusal(&mut plane, "cron.remove", id).contains("not found"));
    let actions: Vec<_> =
        plane.take_events().into_iter().map(|(_, mut e)| e["action"].take()).collect();
    assert_eq!(actions, ["added", "started", "finished", "removed"]);
}

#[test]
fn it_refuses_what_the_gateway_refuses() {
    let mut plane = Plane::seeded();
    for (method, params, cause) in [
        ("cron.nope", json!({}), "unknown method"),
        ("skills.bins", json!({}), "unauthorized role"),
        ("cron.list", json!({ "nope": 1 }), "nope"),
        ("cron.add", json!({ "job": {} }), "invalid cron.add params"),
        ("cron.add", job(json!({ "kind": "cron", "expr": "0 24 * * *" })), "expression"),
        ("cron.add", job(json!({ "kind": "at", "at": "2020-01-01T00:00:00Z" })), "in the past"),
        ("sessions.delete", json!({}), "key"),
        ("config.patch", json!({ "raw": "{}", "baseHash": "old" }), "changed since"),
    ] {
        assert!(refusal(&mut plane, method, params).contains(cause), "{method}: {cause}");
    }
}

#[test]
fn a_repeated_key_starts_no_second_turn() {
    let mut plane = Plane::seeded();
    let send = json!({ "sessionKey": "a", "message": "hi", "idempotencyKey": "k" });
    for status in ["started", "ok"] {
        assert_eq!(plane.call("chat.send", &send).unwrap()["status"], status);
    }
    let history = plane.call("chat.history", &json!({ "sessionKey": "a" })).unwrap();
    assert_eq!(history["messages"].as_array().unwrap().len(), 2);
}

#[test]
fn every_method_answers_as_a_mock_whatever_its_params() {
    let mut plane = Plane::seeded();
    for method in methods() {
        for params in [Value::Null, json!({}), json!([1]), json!({ "payload": 1, "schedule": [] })]
        {
            let (Ok(reply) | Err(reply)) = plane.call(method, &params);
            assert_eq!(reply["mock"], true, "{method}");
        }
    }
}
