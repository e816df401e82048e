//! PowerShell's simple commands read like a POSIX shell's once a few signs are changed. The rest
//! of its syntax does not parse, and so counts as unknown.

/// PowerShell ignores case. The longer of two spellings comes first.
const SPELLINGS: [(&str, &str); 11] = [
    ("$env:userprofile", "$HOME"),
    ("$home", "$HOME"),
    ("$env:temp", "$TMPDIR"),
    ("$env:", "$"),
    ("${", "${"),
    ("{", "{ "),
    (">$null", ">/dev/null"),
    ("> $null", ">/dev/null"),
    ("`\r\n", "\\\n"),
    ("`", "\\"),
    ("\\", "/"),
];

/// Respells a PowerShell script for [`analyse`](crate::analyse).
pub fn from_powershell(script: &str) -> String {
    let (mut respelled, mut rest) = (String::new(), script);
    while let Some(first) = rest.chars().next() {
        let starts =
            |old: &str| rest.get(..old.len()).is_some_and(|it| it.eq_ignore_ascii_case(old));
        let same = &rest[..first.len_utf8()];
        let (old, new) = SPELLINGS.into_iter().find(|(old, _)| starts(old)).unwrap_or((same, same));
        respelled += new;
        rest = &rest[old.len()..];
    }
    respelled
}
