use std::fs;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::audit::files::Files;

const RECORDS: usize = 10_000;

struct Scene {
    _root: tempfile::TempDir,
    home: Home,
}

impl Scene {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [config, data, cache] = [(); 3].map(|()| root.path().to_owned());
        Self { home: Home { config, data, cache }, _root: root }
    }

    /// Writes a server's file, with a signature about every thousand records.
    fn serve(&self, series: &str, records: usize) -> std::path::PathBuf {
        let (files, start) = (Files::new(&self.home, series.into(), None), Timestamp::now());
        files.begin_series();
        for number in 0..records {
            let time = start - SignedDuration::from_millis((records - number) as i64);
            files
                .write(&Record { time, ..Record::saying(Event::Call, &number.to_string()) })
                .unwrap();
        }
        files.sign_tail(true).unwrap();
        let logs = directory::logs(&self.home.audit()).unwrap();
        logs.into_iter().find(|it| directory::name_of(it).contains(series)).unwrap()
    }

    fn verifier(&self) -> Verifier<'_> {
        Verifier { home: &self.home, shared: None, retention: None, since: None }
    }

    fn faults(&self, kept: &str) -> Vec<String> {
        done(self.verifier().verify(kept)).unwrap().faults
    }
}

fn done<T>(work: impl Future<Output = T>) -> T {
    futures_util::FutureExt::now_or_never(work).unwrap()
}

/// What someone who knows the format and lacks the key would do after an edit.
fn hash_again(name: &str, lines: &mut [Vec<u8>], key: Option<&SigningKey>) {
    let mut head = Hash::start_of(name);
    for line in lines {
        let old = ChainedLine::parse(line).unwrap();
        head = head.then(old.body);
        if head != old.hash {
            let mut new = [old.body, b"}"].concat();
            match key {
                Some(key) => {
                    Chain::after(Hash::start_of("")).extend(&mut new, 0, Timestamp::MIN, key)
                }
                None => new = [old.body, br#","hash":""#, &[b'0'; 32], br#""}"#].concat(),
            }
            new[old.body.len() + 9..][..32].copy_from_slice(head.text().as_bytes());
            *line = new;
        }
    }
}

#[test]
fn each_kind_of_damage_to_a_long_log_is_found_at_its_place() {
    let scene = Scene::new();
    let path = scene.serve("first", RECORDS);
    let (name, whole) = (directory::name_of(&path), fs::read(&path).unwrap());
    let kept = String::from_utf8(done(scene.verifier().checkpoint()).unwrap()).unwrap();
    let sound = done(scene.verifier().verify(&kept)).unwrap();
    assert_eq!((sound.faults.len(), sound.chained, sound.unsigned), (0, RECORDS as u64 + 2, 0));
    let lines: Vec<Vec<u8>> =
        whole.trim_ascii_end().split(|it| *it == b'\n').map(Into::into).collect();

    let config = Config {
        cases: 2,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..Config::default()
    };
    let cases = (0..RECORDS - 1, 1..RECORDS, any::<prop::sample::Index>(), 0..7u8);
    let run = TestRunner::new(config).run(&cases, |(at, distance, byte, bit)| {
        let later = (at + distance).min(RECORDS);
        let check = |kind: &str, first: usize, last: usize, damage: &dyn Fn(&mut Vec<Vec<u8>>)| {
            let mut damaged = lines.clone();
            damage(&mut damaged);
            fs::write(
                &path,
                Vec::from_iter(damaged.iter().flat_map(|it| [it, &b"\n"[..]].concat())),
            )
            .unwrap();
            let faults = scene.faults(&kept);
            let place = faults.first().and_then(|it| {
                it.strip_prefix(&format!("{name}, line "))?.split(':').next()?.parse().ok()
            });
            assert!(
                place.is_some_and(|it| (first..=last).contains(&it)),
                "{kind} at {at}: {faults:?}"
            );
        };
        let edit = |lines: &mut Vec<Vec<u8>>| {
            lines[at] = String::from_utf8_lossy(&lines[at])
                .replace(r#""event":"c"#, r#""event":"x"#)
                .into();
        };
        check("a flipped bit", at + 1, at + 1, &|it| *byte.get_mut(&mut it[at]) ^= 1 << bit);
        check("an edit", at + 1, at + 1, &edit);
        check("a removal", at + 1, at + 1, &|it| drop(it.drain(at..later)));
        check("a swap", at + 1, at + 1, &|it| it.swap(at, later));
        check("a move", at + 1, at + 1, &|it| it[at..=later].rotate_right(1));
        check("a copy", at + 2, at + 2, &|it| it.insert(at, it[at].clone()));
        check("a truncation", at, at, &|it| it.truncate(at));
        check("a lost hash", at + 1, at + 2, &|it| {
            it[at] = [ChainedLine::parse(&it[at]).unwrap().body, b"}"].concat();
        });
        for key in [None, Some(SigningKey::from_bytes(&[7; 32]))] {
            check("a rewrite", at + 1, at + 1001, &|it| {
                edit(it);
                hash_again(&name, it, key.as_ref());
            });
        }
        Ok(())
    });
    run.unwrap();
}

#[test]
fn a_later_file_shows_that_an_earlier_one_was_deleted_renamed_or_cut() {
    let scene = Scene::new();
    let path = scene.serve("first", 3);
    scene.serve("second", 3);
    let (name, whole) = (directory::name_of(&path), fs::read_to_string(&path).unwrap());
    assert_eq!(scene.faults(""), [""; 0]);

    fs::write(&path, "").unwrap();
    assert!(scene.faults("").concat().contains("has lost all of its chained records"));
    fs::write(&path, whole.split_inclusive('\n').take(2).collect::<String>()).unwrap();
    assert!(scene.faults("")[0].starts_with(&format!("{name}, line 2: it ends here")));
    fs::remove_file(&path).unwrap();
    assert_eq!(scene.faults(""), [format!("{name} is missing.")]);
    let pruning = Verifier { retention: Some(Duration::ZERO), ..scene.verifier() };
    assert_eq!(done(pruning.verify("")).unwrap().faults, [""; 0]);
    fs::write(path.with_file_name("other.jsonl"), whole).unwrap();
    assert!(scene.faults("")[0].starts_with("other.jsonl, line 1"));
}

#[test]
fn records_of_version_1_and_a_line_that_a_crash_left_are_no_faults() {
    let scene = Scene::new();
    let path = scene.home.audit().join(format!(
        "{}{}",
        Timestamp::now().strftime("%Y-%m-%d"),
        directory::DAILY
    ));
    let old = "{\"v\":1,\"time\":\"2026-12-01T00:00:00Z\",\"event\":\"load\"}\n";
    let append = |text: &str| {
        fs::create_dir_all(scene.home.audit()).unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
        Files::new(&scene.home, "s".into(), None).write(&Record::new(Event::Call)).unwrap();
    };
    append(old);
    append(&old[..20]);
    let found = done(scene.verifier().verify("")).unwrap();
    assert_eq!(
        (found.faults.len(), found.unchained, found.chained, found.unfinished),
        (0, 1, 3, 1)
    );
    append(old);
    assert!(scene.faults("")[0].ends_with("line 6: this record is not part of the chain."));
}

#[test]
fn a_days_file_that_was_deleted_and_begun_again_is_a_fault() {
    let (scene, record) = (Scene::new(), Record::new(Event::Call));
    let write = || Files::new(&scene.home, "s".into(), None).write(&record).unwrap();
    write();
    fs::remove_file(&directory::logs(&scene.home.audit()).unwrap()[0]).unwrap();
    write();
    assert!(scene.faults("")[0].ends_with("and then begun again."));
}
