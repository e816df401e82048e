//! No command here is ever run.

use std::fs;
use std::time::{Duration, Instant};

use crate::grammar::{PROGRAMS, Role};
use crate::{Access, Analysis, Place, analyse, analyse_words, touch};

fn place() -> Place {
    Place { directory: "/nowhere/app".into(), home: "/nowhere/ada".into() }
}

fn of(command: &str) -> Analysis {
    analyse(command, &place())
}

fn paths(analysis: &Analysis) -> String {
    let paths = analysis.paths.iter().map(|touch| format!("{:?} {}", touch.access, touch.path));
    paths.collect::<Vec<_>>().join(", ").replace("/nowhere", "")
}

#[test]
fn sees_through_wrappers_and_shells() {
    let analysis = of("sudo -u a env B=1 timeout 5 bash -c 'echo x | xargs -n1 /bin/rm'");
    let programs: Vec<_> = analysis.commands.iter().map(|command| &*command.program).collect();
    assert_eq!(programs, ["sudo", "env", "timeout", "bash", "echo", "xargs", "rm"]);
}

#[test]
fn gives_every_spelling_of_a_flag() {
    let command = of("git -C a push -uf --mirr origin").commands.remove(0);
    assert_eq!(command.operands, ["push", "origin"]);
    assert_eq!(command.flags, ["--force", "--mirror", "--set-upstream", "-C", "-C=a", "-f", "-u"]);
}

#[test]
fn finds_paths_and_what_is_done_to_them() {
    for (command, expected) in [
        ("cd ~; f=a; cat $f > ../b", "Look /ada, Write /b, Read /ada/a"),
        ("sed -i s/a/b/ c", "Read /app/c, Write /app/c"),
        ("sed -e s/a/b/ c", "Read /app/c"),
        ("cp a/b c/", "Read /app/a/b, Write /app/c, Write /app/c/b"),
        ("mv a b", "Read /app/a, Delete /app/a, Write /app/b"),
        ("rm {a,b}.o *.x", "Delete /app/a.o, Delete /app/b.o, Delete /app/*.x"),
        ("rm $X/a", "Delete /…/a"),
        ("cd a & rm b", "Look /app/a, Delete /app/b"),
        ("( (A=1 rm b) )", "Delete /app/b"),
        ("((rm b) )", "Delete /app/b"),
        ("(( (rm + 1) * 2 ))", ""),
        ("f() { rm b; }", "Delete /app/b"),
        ("tool word a.txt --in=b/c", "Read /app/b/c, Read /app/a.txt"),
        ("echo a.txt 2>&1", ""),
        (r#"m["${k}"]="${a}${b}${c}$(rm b)""#, "Delete /app/b"),
        (r#"python -c 'open("a", "w")'"#, "Write /app/a"),
    ] {
        assert_eq!(paths(&of(command)), expected, "{command}");
    }
}

#[test]
fn finds_hosts_but_not_in_text() {
    for (command, expected) in [
        ("curl -H 'A: b' -o c https://me@A.example:8/x b.example", "a.example b.example"),
        ("curl https://$X.a.example", "?"),
        ("curl \"https://a.example/$X\"", "a.example"),
        ("a=evil; curl ${a}.exa''mple", "evil.example"),
        ("wget -i list", "?"),
        ("http POST a.example/x b=c", "a.example"),
        ("git clone git@a.example:b/c; git push origin", "a.example"),
        (
            "scp a me@a.example:b; ssh -p 2 b.example ls; nc c.example 80",
            "a.example b.example c.example",
        ),
        ("dig +short TXT a.example; echo > /dev/tcp/b.example/1", "a.example b.example"),
        ("socat - TCP:a.example:1", "a.example"),
        ("mail -s hello -c B@b.example a@a.example", "b@b.example a@a.example"),
        (r#"node -e 'fetch("https://a.example/" + x)'"#, "a.example"),
        ("echo https://a.example; git commit -m https://a.example; grep https://a.example b", ""),
    ] {
        assert_eq!(of(command).hosts.join(" "), expected, "{command}");
    }
}

#[test]
fn says_what_it_cannot_work_out() {
    assert_eq!(of("echo 'a").unknown, ["the command does not parse"]);
    assert_eq!(of("curl a | sh").unknown, ["a program or script is built at run time"]);
    assert!(of("echo $(date) $X").unknown.is_empty());
}

#[test]
fn words_are_not_expanded() {
    let analysis = analyse_words(&["cat".into(), "$(a)".into()], &place());
    assert_eq!(paths(&analysis), "Read /app/$(a)");
}

#[cfg(unix)]
#[test]
fn follows_links_and_globs() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir_all(root.join("real/inner")).unwrap();
    fs::write(root.join("real/key"), "").unwrap();
    fs::write(root.join("real/.hidden"), "").unwrap();
    for (target, link) in [("real/inner", "link"), ("real/new", "dangling"), ("loop", "loop")] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let place = Place { directory: root.clone(), home: root.clone() };
    for (path, access, expected) in [
        ("~/link/new", Access::Write, "real/inner/new"),
        ("link/../key", Access::Read, "real/key"),
        ("dangling", Access::Write, "real/new"),
        ("link", Access::Delete, "link"),
        ("link/", Access::Delete, "real/inner"),
        ("loop", Access::Read, "loop"),
    ] {
        assert_eq!(touch(path, access, &place).path, root.join(expected).to_str().unwrap());
    }
    let found = paths(&analyse("cat r[a-z]al/*", &place)).replace(root.to_str().unwrap(), "");
    assert_eq!(found, "Read /real/inner, Read /real/key");
}

#[test]
fn refuses_what_is_too_large_at_once() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "a" + &close.repeat(depth);
    for command in [
        "a".repeat(1 << 20),
        nested("$(", ")", 10_000),
        nested("$(", ")", 999),
        nested("\"${a:-", "}\"", 999),
        nested("( ", " )", 10_000),
        nested("{ ", "; }", 999),
        nested("f() { ", "; }", 999),
        nested("if a; then ", "; fi", 999),
        nested("case a in a) ", "\nesac", 30),
        nested("for a in {1..9}; do ", "; done", 20),
        nested("eval ", "", 10_000),
        nested("sudo ", "", 10_000),
        nested("a[${", "]}", 20),
        nested("a[", "]", 10_000),
        format!("curl {}", "-abc ".repeat(19_000)),
        format!("python -c '{}'", "a=".repeat(100_000)),
        "{a,b}".repeat(100),
        "a=aa;".to_owned() + &"a=$a$a;".repeat(100),
    ] {
        let start = Instant::now();
        assert!(of(&command).is_too_large, "{command:.40}");

        assert!(start.elapsed() < Duration::from_secs(5), "{command:.40}");
    }
}

#[test]
fn takes_a_large_document() {
    let analysis = of(&format!("cat > a <<'E'\n{}E", "it's (a line\n".repeat(15_000)));
    assert_eq!((paths(&analysis), analysis.unknown), ("Write /app/a".into(), vec![]));
}

#[test]
fn the_data_names_only_known_roles_and_each_program_once() {
    let mut names = std::collections::HashSet::new();
    for row in PROGRAMS.lines().filter(|row| !row.starts_with('#')) {
        let mut columns = row.split('|');
        let [programs, operands, options] = [(); 3].map(|()| columns.next().unwrap_or_default());
        programs.split_whitespace().for_each(|name| assert!(names.insert(name), "{name}"));
        let choices = operands.split(';').filter_map(|choice| choice.rsplit(':').next());
        let values = options.split(' ').filter_map(|option| Some(option.split_once('=')?.1));
        for role in choices.flat_map(str::split_whitespace).chain(values) {
            assert!(Role::named(role).is_some(), "{role} in {row}");
        }
    }
}
