//! The pack in `examples/release-notes`, against a server that answers in GitHub's form.

use serde_json::json;

use crate::support::{Client, Era, Home, Site, assert_has, guest};

#[test]
fn release_notes_are_listed_saved_and_read_back_and_an_edit_is_not_lost_unasked() {
    let site = Site::start(|request| {
        let release =
            json!({ "tag_name": "v2", "published_at": "2026-01-02T00:00:00Z", "body": "Faster." });
        match request.split(' ').nth(1) {
            _ if !request.contains("authorization: Bearer periwinkle") => {
                Site::response(401, "", "")
            }
            Some("/repos/acme/pots/releases") => Site::response(200, "", &format!("[{release}]")),
            Some("/repos/acme/pots/releases/latest") => {
                Site::response(200, "", &release.to_string())
            }
            _ => Site::response(404, "", ""),
        }
    });
    let (built, origin) = (guest("echo").with_file_name("release_notes.wasm"), &site.origin);
    let home = Home::new().env("GITHUB_TOKEN", "periwinkle");
    home.configure(&format!(
        "[components.release-notes]
        source = '{}'
        config.api = '{origin}'
        grant.http = [{{ origin = '{origin}', value-env = 'GITHUB_TOKEN', prefix = 'Bearer ' }}]
        grant.dirs.notes = {{ path = 'saved', writable = true }}",
        built.display()
    ));
    let mut client = Client::start(home.command(&[]), Era::Stateless, true);
    let pots = json!({ "repository": "acme/pots" });
    assert_eq!(client.call("releases_list", pots.clone()).json()[0]["tag_name"], "v2");
    for repository in ["acme/none", "../user"] {
        assert_eq!(
            client.call("releases_list", json!({ "repository": repository })).code(),
            "PARAM_INVALID"
        );
    }
    assert_eq!(client.call("releases_save", pots.clone()).text(), "Saved acme+pots@v2.md.");
    let read =
        client.request("resources/read", json!({ "uri": "releases://saved/acme+pots@v2.md" }));
    assert_eq!(read.0["result"]["contents"][0]["text"], "# acme/pots v2\n\nFaster.\n");

    home.write("saved/acme+pots@v2.md", "edited");
    assert_has(client.call("releases_save", pots).0.to_string(), &["Replace your copy"]);
    assert_eq!(home.read("saved/acme+pots@v2.md"), "edited");
}
