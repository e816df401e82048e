//! Redaction of source code and of private keys: the literal goes, and the code and its lines stay.

use super::planted::{Secrets, shown, shown_by_read};
use super::redaction::private_key;
use super::*;

/// Checks a text with a secret at each `§`: as it is and in JSON, with its file's name and without.
#[track_caller]
fn assert_only_secrets_go(file: &str, templates: &[&str]) {
    let mut wrong = Vec::new();
    for template in templates {
        let text = template.replace('§', &Secrets(template.len() as u64).key());
        for name in [None, Some(file)] {
            let masked = [shown(&text, name), shown_by_read(&text, name)];
            wrong.extend(masked.into_iter().find(|it| it != template).map(|it| (name, it)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_closing_quote_starts_no_value() {
    assert_only_secrets_go(
        "login.py",
        &[
            "pw = input(\"Password: \")\ndb_password = \"§\"",
            "pw = getpass('Password:'); token = '§'",
            "print(\"token=\" + token + \"&user=\" + user)\nsecret = \"§\"",
            "print(\"shlex: raw token=\" + repr(result))\nelse:\n    print(\"raw token=EOF\")\nreturn f(x)",
            "log(\"password: \", password, \"user: \", user)",
            "usage = \"\"\"Enter the\npassword: \"\"\"\napi_key = \"§\"",
            "# Don't log the user's password = \"§\"",
        ],
    );
}

#[test]
fn the_literal_is_masked_and_its_wrapper_is_not() {
    assert_only_secrets_go(
        "login.rs",
        &[
            "let password = String::from(\"§\");",
            "let token: Option<String> = Some(\"§\".to_owned());",
            "const API_KEY: &'static str = r#\"§\"#;",
            "let secret = SecretString::new(\n    \"§\".into(),\n);",
            "password = SecretStr('§')",
            "api_key = os.getenv(\"API_KEY\", \"§\")",
            "var password string = \"§\"",
            "secret := []byte(\"§\")",
            "char password[] = \"§\";",
            "#define API_KEY \"§\"",
            "private static final String PASSWORD =\n    \"§\";",
            "const token = isTest ? \"none\" : \"§\";",
            "$config['password'] = '§';",
            "'password' => env('DB_PASSWORD', '§'),",
            "headers.set(\"Authorization\", \"Bearer \" + \"§\");",
            "if (password === '§') {",
            "dataSource.setPassword(\"§\");",
            "password = base64.b64decode(\"§\")",
            "user, password = \"ann\", \"§\"",
            "parser.add_argument(\"--password\", default=\"§\")",
            "smtp.login(\"ann\", \"§\")",
            "public string Password { get; set; } = \"§\";",
            "password = \"\"\"\n§\n\"\"\"",
        ],
    );
}

#[test]
fn code_is_not_taken_for_a_secret() {
    assert_only_secrets_go(
        "login.py",
        &[
            "Client(api_key=api_key)",
            "Client(user=name, password=pw, token=self.token2)",
            "    password=password,",
            "    DB_PASSWORD=password,",
            "\"AWS::AppSync::ApiKey\": \"3d104ea0be48564b\",",
            "const CLIENT_LONG_PASSWORD = 0x00000001;",
            "authorization = f\"Basic {b64encode(auth.encode('latin-1')).decode()}\"",
            "    token: accessToken,",
            "headers = {\"Authorization\": f\"Bearer {token}\"}",
            "f\"Bearer {token}\"",
            "Authorization: `Bearer ${this.token}`",
            "\"cookie\": \"^0.7.1\"",
            "\"@octokit/auth-token\": \"4.0.0\", \"csrf-token\": \">=1 <3\"",
            "id-token: write",
            "private_key: SigningKey",
            "    secret: [u8; 32],",
            "password: Optional[str] = None",
            "\"postgres://%s:%s@%s\"",
            "f\"postgres://{user}:{password}@{host}\" 'amqp://$USER:$PASS@host'",
            "password = request.form[\"password\"]",
            "password = config.password",
            "token = await fetch_token()",
            "password = Column(String(128))",
            "password: z.string().min(8),",
            "password = new_password",
            "PASSWORD=`cat file`",
            "SET password = :password, token = @token",
            "let secret = hash(\"sha256\", input);",
            "const PASSWORD_FIELD = \"password\"; const password = \"password\";",
            "if token == \"else\" or secret is None:",
            "\"password\": \"Enter your password\"",
            "password = \"<your password>\"; api_key = \"YOUR_API_KEY\"",
            "private_key: /etc/ssl/private/server.key",
        ],
    );
}

#[test]
fn a_plain_word_is_an_identifier_in_code_and_a_password_in_configuration() {
    let (line, masked) = ("password = swordfish\n", "password = §\n");
    assert_eq!(shown(line, Some("db.py")), line);
    assert_eq!(shown_by_read(line, Some("C:\\app\\db.py")), line);
    assert_eq!(shown(line, Some("db.ini")), masked);
    assert_eq!(shown(line, None), masked);
    let program = format!("import os\ndef connect(swordfish):\n    {line}");
    assert_eq!(shown(&program, None), program);
    let found = format!("src/db.py:3:{line}etc/db.ini:3:{line}");
    assert_eq!(shown(&found, None), format!("src/db.py:3:{line}etc/db.ini:3:{masked}"));
}

#[test]
fn documentation_keeps_its_weak_examples_and_loses_generated_secrets() {
    assert_only_secrets_go("db.rs", &["/// connect(password = \"hunter22\", token = \"§\")"]);
    let function =
        "def f():\n    \"\"\"As in:\n    f(password='hunter22', token='§')\n    \"\"\"\n";
    assert_only_secrets_go("db.py", &[function]);
    let call = "    f(password='hunter22')";
    assert_eq!(shown(&[function, call].concat(), None), [function, "    f(password='§')"].concat());
}

#[test]
fn symbols_in_a_generated_password_do_not_end_it() {
    for secret in ["k3q(v=n$tb^5h!w+58q)3", "zq9!x&tb=s#c7=^jx", "Q[q$aqU^wlP+)ZQb"] {
        for template in ["SECRET_KEY=§", "INFO login password=§ user=ann"] {
            assert_eq!(shown(&template.replace('§', secret), None), template);
        }
    }
    assert_eq!(shown("Pwd=zq9!x#7Kj^2w;Database=b", None), "Pwd=§;Database=b");
}

#[test]
fn a_secret_is_found_after_a_space_and_in_a_record() {
    for template in [
        "login ada password §",
        "ENV DB_PASSWORD §",
        "- name: DB_PASSWORD\n  value: §",
        "SMTP_PW=§",
        "setenv PGPASSWORD §",
        "<property name=\"password\" value=\"§\"/>",
        "{\"ParameterKey\": \"DBPassword\", \"ParameterValue\": \"§\"}",
    ] {
        assert_only_secrets_go("notes", &[template]);
        assert_eq!(shown(&template.replace('§', "swordfish"), None), template);
    }
    assert_only_secrets_go(
        "notes",
        &[
            "aws configure set aws_secret_access_key §",
            "The password is §. The password for user ann: §",
            "enable secret 0 §",
            "password: !!str §",
            "<password>\n  §\n</password>",
            "<setting name=\"Password\" as=\"String\">\n  <value>§</value>",
            "Reset your password today. The token expires soon, and the password is wrong.",
            "- name: DB_PASSWORD\n- value: 80",
            "## Password Options\n- Pass `Header` along\n**Token Resolution:**",
            "- API key: `providers.openai.apiKey`, or apiKey: \"env:S3_API_KEY\"",
            "[![a](https://a.example/b.svg?token=§)](https://a.example)",
        ],
    );
}

/// The lines of a key whose body has this many full lines, and a short one.
fn key_lines(full: usize) -> Vec<String> {
    let base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (key, mut secrets) = (private_key(), Secrets(3));
    let body = (0..full).map(|_| secrets.drawn_from(base64, 64)).chain(["QUJDREVG".into()]);
    let (header, footer) = (key.lines().next().unwrap(), key.lines().last().unwrap());
    [header.into()].into_iter().chain(body).chain([footer.into()]).collect()
}

#[test]
fn a_private_key_keeps_its_lines_wherever_the_view_of_it_starts_or_ends() {
    let lines = key_lines(25);
    let views: [fn(usize, &str) -> String; 4] = [
        |_, line| format!("{line}\n"),
        |_, line| format!("{line}\r\n"),
        |number, line| format!("{number:6}\t{line}\n"),
        |number, line| format!("{number}:{line}\n"),
    ];
    for view in views {
        for range in [0..28, 0..9, 5..28, 26..28, 5..9] {
            let page = |masks: bool| {
                let line = |at: usize| {
                    if masks && !lines[at].starts_with('-') { "§" } else { &lines[at] }
                };
                range.clone().map(|at| view(at + 1, line(at))).collect::<String>() + "line = 28\n"
            };
            assert_eq!(shown(&page(false), None), page(true));
            assert_eq!(shown_by_read(&page(false), None), page(true));
        }
    }
}

#[test]
fn a_private_key_is_masked_in_a_diff_a_log_and_a_program() {
    let lines = key_lines(3);
    for (before, after) in [("+", "\n"), ("Mar 4 app[1]: ", "\n"), ("  \"", "\\n\" +\n"), ("", " ")]
    {
        let text =
            |lines: &[&str]| lines.iter().flat_map(|it| [before, it, after]).collect::<String>();
        let original = text(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(
            shown_by_read(&original, None),
            text(&[&lines[0], "§", "§", "§", "§", &lines[5]])
        );
    }
}

#[test]
fn the_end_of_a_certificate_is_left_alone() {
    let text = key_lines(4)[1..5].join("\n") + "\n-----END CERTIFICATE-----\n";
    assert_eq!(shown(&text, None), text);
}

#[test]
fn a_long_result_is_masked_as_its_text_is() {
    let filler = "let width = measure(\"a\\tb\");\n".repeat(400);
    let block = format!("secret: |\n{}", "  §\n".repeat(600));
    let template = ["password = \"§\"\n", &filler, "token = '§'\n", &filler, &block].concat();
    let text = template.replace('§', &noise(32));
    assert_eq!(shown(&text, None), template);
    assert_eq!(shown_by_read(&text, None), template);
}

#[test]
fn a_value_may_start_with_an_equals_sign_where_nothing_is_compared() {
    for value in ["=swordfish", "=83920174", "==Tr0ub4dor", &format!("={}", Secrets(1).key())] {
        for line in ["API_TOKEN=§", "A=1\nexport DB_PASSWORD=§ # old\n", "./.env:2:API_TOKEN=§"]
        {
            for name in [None, Some(".env")] {
                assert_eq!(shown(&line.replace('§', value), name), line, "{value} in {name:?}");
            }
        }
    }
    for (file, line) in [
        ("a.py", "ok = (\n    API_TOKEN==expected\n)"),
        ("a.sh", "if [[ $API_TOKEN==other ]]; then"),
        ("a.js", "if (API_TOKEN===given) return;"),
        ("requirements.txt", "django-rest-token==4.2.0\nSECRET==1.0"),
    ] {
        assert_eq!([shown(line, Some(file)), shown(line, None)], [line; 2]);
    }
}

#[test]
fn a_search_of_a_project_shows_its_code_and_not_its_environments_secrets() {
    let found = "./.env:STRIPE_KEY=§\n./.env:3:API_KEY=§\n./app.py:key = os.environ[\"API_KEY\"]\nAPI_KEY=§";
    assert_eq!(shown(&found.replace('§', &Secrets(2).key()), None), found);
}
