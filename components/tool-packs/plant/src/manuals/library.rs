//! The stored manuals and their index.

use creel_sdk::sql::Value;
use creel_sdk::{Code, Failure, Result};
use creel_search::Index;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::DATABASE;
use super::manual::{self, Fragment, Manual};
use crate::text::quote;

pub const INDEX: Index = Index { database: DATABASE, collection: "manuals", embeddings: None };

/// A manual's fragments have consecutive ids, which are their numbers in the index.
const TABLES: [&str; 3] = [
    "CREATE TABLE manuals (file TEXT PRIMARY KEY, title TEXT NOT NULL UNIQUE, models TEXT NOT NULL,
        digest BLOB NOT NULL, first INTEGER NOT NULL, fragments INTEGER NOT NULL)",
    "CREATE TABLE fragments (id INTEGER PRIMARY KEY AUTOINCREMENT, chapter TEXT NOT NULL,
        section TEXT NOT NULL, text TEXT NOT NULL)",
    "PRAGMA user_version = 1",
];

/// From version 1, which had no pages.
const UPGRADE: [&str; 2] =
    ["ALTER TABLE fragments ADD COLUMN page INTEGER", "PRAGMA user_version = 2"];

/// A file, read.
pub struct Document {
    file: String,
    manual: Manual,
    /// Of its text.
    digest: Vec<u8>,
}

impl Document {
    pub fn of_text(file: String, text: &str) -> Self {
        Self { manual: Manual::parse(&file, text), digest: Sha256::digest(text).to_vec(), file }
    }

    pub fn of_pages(file: String, pages: &[String]) -> Self {
        Self {
            manual: Manual::of_pages(&file, pages),
            digest: Sha256::digest(pages.join("\x0c")).to_vec(),
            file,
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct StoredManual {
    pub title: String,
    file: String,
    /// With commas between them.
    pub models: String,
    #[serde(skip_serializing)]
    first: u32,
    fragments: u32,
}

#[derive(Deserialize)]
pub struct Stored {
    pub id: u32,
    pub chapter: String,
    pub section: String,
    pub page: Option<u32>,
    pub text: String,
}

impl StoredManual {
    pub fn ids(&self) -> std::ops::Range<u32> {
        self.first..self.first + self.fragments
    }

    fn read_fragments(&self) -> Result<Vec<Stored>> {
        let read = "SELECT * FROM fragments WHERE id >= $1 AND id < $2 ORDER BY id";
        DATABASE.query(read, &[self.ids().start.into(), self.ids().end.into()])
    }

    /// The title is searched with the first fragment alone, or it would match them all.
    fn indexed_text(&self, Stored { id, chapter, section, text, .. }: &Stored) -> String {
        let title = if *id == self.first { &self.title } else { "" };
        format!("{title}\n{chapter}\n{section}\n{text}")
    }

    fn remove(&self) -> Result<()> {
        for fragment in self.read_fragments()? {
            INDEX.remove(fragment.id, &self.indexed_text(&fragment))?;
            DATABASE.execute("DELETE FROM fragments WHERE id = $1", &[fragment.id.into()])?;
        }
        DATABASE
            .execute("DELETE FROM manuals WHERE file = $1", &[self.file.as_str().into()])
            .map(drop)
    }
}

/// It is 0 until the first import.
fn version() -> Result<i64> {
    match DATABASE.table("PRAGMA user_version", &[])?.rows.concat()[..] {
        [Value::Integer(version @ 0..=2)] => Ok(version),
        _ => {
            Err(Failure::unavailable("The manuals were stored by a newer Creel. Upgrade this one."))
        }
    }
}

pub fn manuals() -> Result<Vec<StoredManual>> {
    let (version, read) =
        (version()?, "SELECT title, file, models, first, fragments FROM manuals ORDER BY title");
    let mut all: Vec<StoredManual> =
        if version == 0 { Vec::new() } else { DATABASE.query(read, &[])? };
    // Version 1 missed the models in a first section.
    for stored in all.iter_mut().filter(|it| version == 1 && it.models.is_empty()) {
        let fragment =
            |Stored { chapter, section, page, text, .. }| Fragment { chapter, section, page, text };
        let fragments: Vec<_> = stored.read_fragments()?.into_iter().map(fragment).collect();
        stored.models = manual::models_of(&fragments).join(", ");
    }
    Ok(all)
}

/// Makes the tables, or brings them up to date. For use in a transaction.
fn prepare() -> Result<()> {
    let run = |statements: &[&str]| {
        statements.iter().try_for_each(|it| DATABASE.execute(it, &[]).map(drop))
    };
    if version()? == 0 {
        creel_search::create_tables(DATABASE)?;
        run(&TABLES)?;
    }
    if version()? == 1 {
        let models: Vec<_> =
            manuals()?.into_iter().map(|it| vec![it.file.into(), it.models.into()]).collect();
        DATABASE.execute_many("UPDATE manuals SET models = $2 WHERE file = $1", &models)?;
        run(&UPGRADE)?;
    }
    Ok(())
}

pub fn fragment(id: u32) -> Result<Stored> {
    let found = DATABASE.query("SELECT * FROM fragments WHERE id = $1", &[id.into()])?.pop();
    found.ok_or_else(|| Failure::unavailable("A fragment is missing. Import the manuals anew."))
}

#[derive(Default, Serialize)]
pub struct Imported {
    added: u32,
    updated: u32,
    unchanged: u32,
}

/// Stores each file's text in place of what that file held before: all of them, or none.
pub fn store(files: impl Iterator<Item = Result<Document>>) -> Result<Imported> {
    DATABASE.transaction(|_| {
        prepare()?;
        let mut imported = Imported::default();
        for file in files {
            *match store_one(file?)? {
                None => &mut imported.unchanged,
                Some(true) => &mut imported.updated,
                Some(false) => &mut imported.added,
            } += 1;
        }
        Ok(imported)
    })
}

/// Whether it replaced an earlier version, unless the same text is there under any name.
fn store_one(Document { file, manual, digest }: Document) -> Result<Option<bool>> {
    let (Manual { title, models, fragments }, digest) = (manual, Value::from(digest));
    let same = "SELECT 1 FROM manuals WHERE title = $1 AND digest = $2";
    if !DATABASE.table(same, &[title.as_str().into(), digest.clone()])?.rows.is_empty() {
        return Ok(None);
    }
    if fragments.is_empty() {
        return Err(Failure::invalid(format!(
            "Nothing was imported: `{file}` has no text. Remove it."
        )));
    }
    let all = manuals()?;
    if let Some(other) = all.iter().find(|it| it.title == title && it.file != file) {
        let message = format!(
            "Nothing was imported: `{file}` and `{}` are both titled {}, so a citation could mean either. Retitle one, or use `plant_remove_manual`.",
            other.file,
            quote(&title)
        );
        return Err(Failure::new(Code::Conflict, message));
    }
    let earlier = all.iter().find(|it| it.file == file);
    earlier.map(StoredManual::remove).transpose()?;

    let rows = fragments
        .into_iter()
        .map(|it| vec![it.chapter.into(), it.section.into(), it.page.into(), it.text.into()]);
    let insert = "INSERT INTO fragments (chapter, section, page, text) VALUES ($1, $2, $3, $4)";
    let count = DATABASE.execute_many(insert, &rows.collect::<Vec<_>>())? as i64;
    let insert = "
        INSERT INTO manuals VALUES ($1, $2, $3, $4, (SELECT max(id) FROM fragments) - $5 + 1, $5)
        RETURNING title, file, models, first, fragments";
    let params = [file.into(), title.into(), models.join(", ").into(), digest, count.into()];
    for manual in DATABASE.execute(insert, &params)?.read::<StoredManual>()? {
        let texts: Vec<_> =
            manual.read_fragments()?.iter().map(|it| manual.indexed_text(it)).collect();
        INDEX.add(&manual.ids().zip(texts.iter().map(String::as_str)).collect::<Vec<_>>())?;
    }
    Ok(Some(earlier.is_some()))
}

pub fn remove(title: &str) -> Result<()> {
    DATABASE.transaction(|_| {
        let manual = manuals()?.into_iter().find(|it| it.title == title);
        let unknown = || Failure::invalid("No manual has this title. `plant_status` lists them.");
        manual.ok_or_else(unknown)?.remove()
    })
}
