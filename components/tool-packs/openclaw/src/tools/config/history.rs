//! The last writes of each gateway's configuration, kept so that they can be undone.

use creel_sdk::sql::Database;
use creel_sdk::{Code, Failure, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{Change, differences, spell};
use crate::gateway::Gateway;

const DATABASE: Database = Database(crate::HISTORY);

const MAX_KEPT: i64 = 20;

const CREATE: &str = "CREATE TABLE IF NOT EXISTS config_changes (id INTEGER PRIMARY KEY, gateway TEXT NOT NULL, change TEXT NOT NULL)";

/// The writes to revert.
pub struct Undone {
    /// As it was before them.
    pub config: Value,
    gateway: String,
    first_id: i64,
    /// The write before them, if it can be undone next.
    earlier: Option<(i64, Change)>,
}

#[derive(Deserialize)]
struct Row {
    id: i64,
    change: String,
}

fn name_of(gateway: &Gateway) -> Result<String> {
    Ok(gateway.status()?.url.unwrap_or_default())
}

pub fn add(gateway: &Gateway, change: &Change) -> Result<()> {
    const PRUNE: &str = "DELETE FROM config_changes WHERE id IN (SELECT id FROM config_changes WHERE gateway = $1 ORDER BY id DESC LIMIT -1 OFFSET $2)";
    if change.paths().is_empty() && change.lost.is_empty() {
        return Ok(());
    }
    let name = name_of(gateway)?;
    DATABASE.transaction(|database| {
        database.execute(CREATE, &[])?;
        let row = [name.as_str().into(), json!(change).to_string().into()];
        database.execute("INSERT INTO config_changes (gateway, change) VALUES ($1, $2)", &row)?;
        database.execute(PRUNE, &[name.as_str().into(), MAX_KEPT.into()]).map(drop)
    })
}

/// Goes back `steps` writes from `config`, each of which must have left what the next one found.
pub fn last(gateway: &Gateway, steps: usize, mut config: Value) -> Result<Undone> {
    const EXISTS: &str = "SELECT 1 FROM sqlite_schema WHERE name = 'config_changes'";
    const LATEST: &str =
        "SELECT id, change FROM config_changes WHERE gateway = $1 ORDER BY id DESC";
    let gateway = name_of(gateway)?;
    let rows: Vec<Row> = match DATABASE.table(EXISTS, &[])?.rows.is_empty() {
        true => Vec::new(),
        false => DATABASE.query(LATEST, &[gateway.as_str().into()])?,
    };
    let parse = |row: &Row| Some((row.id, serde_json::from_str::<Change>(&row.change).ok()?));
    let mut changes = rows.iter().map_while(parse);
    let mut first_id = 0;
    for done in 0..steps {
        let refuse = |why: String| {
            let rest = if done > 0 {
                format!(" With `steps` of {done} it would work.")
            } else {
                String::new()
            };
            Failure::new(Code::Conflict, format!("Nothing was undone. {why}{rest}"))
        };
        let none =
            || refuse("No further write by these tools is on record for this gateway.".into());
        let (id, change) = changes.next().ok_or_else(none)?;
        let edited = Vec::from_iter(differences(&change.after, &config).iter().map(|it| spell(it)));
        if !edited.is_empty() {
            return Err(refuse(format!("Someone else has edited {} since.", edited.join(", "))));
        }
        if !change.lost.is_empty() {
            let lost = change.lost.join(", ");
            return Err(refuse(format!(
                "The write replaced {lost}, and the gateway never shows a secret's old value."
            )));
        }
        (first_id, config) = (id, change.before);
    }
    let earlier = changes.next().filter(|(_, it)| differences(&it.after, &config).is_empty());
    Ok(Undone { config, gateway, first_id, earlier })
}

impl Undone {
    /// `undoing` is what the gateway made of it, which may differ a little from what it was sent.
    pub fn forget(self, undoing: Option<&Change>) -> Result<()> {
        const FORGET: &str = "DELETE FROM config_changes WHERE gateway = $1 AND id >= $2";
        DATABASE.execute(FORGET, &[self.gateway.into(), self.first_id.into()])?;
        if let Some(((id, earlier), undoing)) = self.earlier.zip(undoing) {
            let change = json!(Change { after: undoing.after.clone(), ..earlier }).to_string();
            DATABASE.execute(
                "UPDATE config_changes SET change = $1 WHERE id = $2",
                &[change.into(), id.into()],
            )?;
        }
        Ok(())
    }
}
