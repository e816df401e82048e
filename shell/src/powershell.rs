//! PowerShell's simple commands read like a POSIX shell's once a few signs are changed. The rest
//! of its syntax does not parse, and so counts as unknown.

/// PowerShell ignores case. The longer of two spellings comes first.
const SPELLINGS: [(&str, &str); 19] = [
    ("$env:userprofile", "$HOME"),
    ("$home", "$HOME"),
    ("$env:temp", "$TMPDIR"),
    ("$env:", "$"),
    ("$_.fullname", "$_"),
    ("$($_", "$(echo $_"),
    ("${", "${"),
    ("@{", "@{"),
    ("*>$null", ">/dev/null"),
    ("*> $null", ">/dev/null"),
    (">$null", ">/dev/null"),
    ("> $null", ">/dev/null"),
    ("`\r\n", " "),
    ("`\n", " "),
    ("\r\n", "\n"),
    ("`\"", "\\\""),
    ("`'", "\\'"),
    ("`", "\\"),
    ("\\", "/"),
];

/// A command, then its other names, many of which mean something else in a POSIX shell.
const ALIASES: [&str; 19] = [
    "cd set-location sl chdir",
    "copy-item copy cp cpi",
    "echo write-output write-host",
    "foreach-object foreach %",
    "get-childitem gci ls dir",
    "get-content gc cat type",
    "get-item gi resolve-path",
    "invoke-expression iex",
    "invoke-restmethod irm",
    "invoke-webrequest iwr",
    "move-item move mv mi",
    "new-item ni",
    "popd pop-location",
    "pushd push-location",
    "remove-item ri del erase rd rmdir",
    "rename-item ren rni",
    "select-string sls",
    "set-content sc add-content ac",
    "where-object where ? select-object select sort-object",
];

/// Its block becomes a group that reads its input into `$_`.
const FOR_EACH: &str = "foreach-object";

/// Respells a PowerShell script for [`analyse`](crate::analyse).
pub fn from_powershell(script: &str) -> String {
    let (mut respelled, mut rest) = (String::new(), script);
    let (mut quote, mut closers, mut starts_command) = (None, Vec::new(), true);
    while let Some(first) = rest.chars().next() {
        let starts =
            |old: &str| rest.get(..old.len()).is_some_and(|it| it.eq_ignore_ascii_case(old));
        let same = &rest[..first.len_utf8()];
        let (mut old, mut new) =
            SPELLINGS.into_iter().find(|(old, _)| starts(old)).unwrap_or((same, same));
        if quote.is_some() {
            quote = quote.filter(|quote| *quote != old);
        } else {
            if starts_command && let Some(names) = aliased(rest) {
                (old, new) = names;
            } else if starts_command && ["$_", "\"", "'"].into_iter().any(starts) {
                // A value that stands alone is printed.
                respelled += "echo ";
            }
            match old {
                "\"" | "'" => quote = Some(old),
                "," => (old, new) = (&rest[..rest.len() - rest[1..].trim_start().len()], " "),
                // A quote in a comment opens nothing.
                "#" if starts_command || respelled.ends_with(char::is_whitespace) => {
                    (old, new) = (rest.lines().next().unwrap_or(old), "")
                }
                "{" if respelled.trim_end().ends_with(FOR_EACH) => {
                    respelled.truncate(respelled.trim_end().len() - FOR_EACH.len());
                    new = "{ read _; ";
                    closers.push("\n}");
                }
                "{" | "${" | "@{" => {
                    new = if old == "{" { "{ " } else { old };
                    closers.push("}");
                }
                "}" => new = closers.pop().unwrap_or(old),
                _ => {}
            }
            starts_command = matches!(old, "|" | ";" | "(" | "{" | "\n" | "\r\n")
                || old == "&" && respelled.ends_with('&')
                || starts_command && new.trim().is_empty();
        }
        respelled += new;
        rest = &rest[old.len()..];
    }
    respelled
}

/// Respells the line of `cmd /c`, whose commands for files PowerShell knows as aliases.
pub fn from_cmd(line: &str) -> String {
    // Git Bash needs the slash doubled.
    let is_switch = |word: &str| {
        let name = word.trim_start_matches('/').split(':').next().unwrap_or_default();
        word.starts_with('/') && matches!(name.as_bytes(), [letter] if letter.is_ascii_alphabetic())
    };
    let words = line.split(' ').skip_while(|word| is_switch(word)).map(|word| match word {
        "&" => ";",
        "/s" | "/S" | "//s" | "//S" => "-Recurse",
        _ if is_switch(word) => "",
        _ => word,
    });
    let line = words.collect::<Vec<_>>().join(" ");
    let parts = line.split('%').enumerate().map(|(index, part)| match index % 2 {
        1 if !part.is_empty() => format!("$env:{part}"),
        _ => part.into(),
    });
    from_powershell(&parts.collect::<String>())
}

/// The first word of `text` and the command that it stands for.
fn aliased(text: &str) -> Option<(&str, &'static str)> {
    let word = text.split(|c: char| c.is_whitespace() || "|;(){}".contains(c)).next()?;
    let is_named = |names: &&str| names.split(' ').any(|name| name.eq_ignore_ascii_case(word));
    Some((word, ALIASES.into_iter().find(is_named)?.split(' ').next()?))
}
