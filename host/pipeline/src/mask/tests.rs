use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn masker() -> Masker {
    Masker::new(&[("A".into(), "plain-value".into()), ("B".into(), "two words;here".into())].into())
}

fn command(line: &str) -> String {
    Masks::default().command(&masker(), line)
}

#[test]
fn each_shape_is_masked_and_named() {
    let filler = "aB3".repeat(14);
    for (text, kind) in [
        (format!("ghp_{filler}"), "github_token"),
        (format!("github_pat_{filler}"), "github_token"),
        (format!("glpat-{filler}"), "gitlab_token"),
        (format!("AKIA{}", "B3".repeat(8)), "aws_key"),
        (format!("sk-ant-api03-{filler}"), "anthropic_key"),
        (format!("sk-proj-{filler}"), "openai_key"),
        (format!("sk_live_{filler}"), "stripe_key"),
        (format!("xoxb-1-{filler}"), "slack_token"),
        (format!("AIza{}", &filler[..35]), "google_key"),
        (format!("npm_{filler}"), "npm_token"),
        (format!("pypi-Ag{filler}"), "pypi_token"),
        (format!("hf_{filler}"), "huggingface_token"),
        (format!("eyJ{filler}.eyJ{filler}.{filler}"), "jwt"),
        (format!("https://hooks.slack.com/services/T/B/{filler}"), "webhook"),
        (format!("postgres://me:{filler}@db/x"), "password"),
        (format!("Authorization: Basic {filler}"), "authorization"),
        (format!("-----BEGIN RSA PRIVATE KEY-----\n{filler}\n{filler}\nB3==\n-----END"), "private_key"),
        (format!("GITHUB_TOKEN=ghp_{filler}"), "github_token"),
        (format!("DB_PASSWORD='{filler}'"), "secret"),
        (format!(r#"{{"apiKey": "{filler}"}}"#), "secret_value"),
        ("login --password aB3-word".to_owned(), "secret"),
        ("curl -s -u me:aB3 example.com".to_owned(), "password"),
    ] {
        for masked in [command(&text), Masks::default().text(&masker(), &text)] {
            assert!(masked.contains(&format!("__masked_{kind}_1__")) && !masked.contains("B3"), "{masked}");
        }
    }
}

#[test]
fn counts_variables_paths_and_commands_stay() {
    for line in [
        "llm --max-tokens 4096 input_tokens=120000 token_count=12345678 token=5",
        "TOKEN=$TOKEN PASSWORD=\"${P}\" run --token-file x --secret=/etc/shadow",
        "sudo -p password: mkfs.ext4 /dev/sda1",
        "PASSWORD= rm -rf build",
        "git commit -m 'fix token: refresh it early'",
        "pip install scikit-learn task-runner-for-long-names",
    ] {
        assert_eq!(command(line), line);
    }
}

#[test]
fn a_mask_never_covers_syntax() {
    assert_eq!(
        command("echo 'password='x; rm -rf a; echo ''"),
        "echo 'password='__masked_secret_1__; rm -rf a; echo ''"
    );
    assert_eq!(command("TOKEN=abc$(id)"), "TOKEN=__masked_secret_1__$(id)");
    let pieces = "x __masked_named_secret_1__ __masked_named_secret_2__;__masked_named_secret_3__";
    assert_eq!(command("x two words;here"), pieces);
}

#[test]
fn fields_are_masked_by_name_but_counts_are_not() {
    let input = json!({"auth": {"password": "x"}, "note": "a plain-value", "max_tokens": "100", "token": 7});
    let expected = json!({
        "auth": {"password": "__masked_secret_1__"}, "note": "a __masked_named_secret_2__", "max_tokens": "100", "token": 7
    });
    assert_eq!(Masks::default().json(&masker(), &input), expected);
}

#[test]
fn a_mask_that_the_agent_typed_stands_for_nothing() {
    let (mut masks, line) = (Masks::default(), "x plain-value; echo __masked_named_secret_1__");
    let masked = masks.command(&masker(), line);
    assert_eq!(masks.restore(&masked), line);
    assert!(!masks.damaged(&masked, &masked.replace('x', "y")));
    assert!(masks.damaged(&masked, &masked.replace('2', "3")));
}

#[test]
fn text_that_is_like_a_mask_or_part_of_one_is_restored_as_it_was() {
    let masker = Masker::new(&[("A".into(), "7-up".into())].into());
    for text in ["7-up __masked_named_secret_1__", "__masked_named_secret_17-up", "__masked7-up", "7-upmasked7-up"] {
        for mask in [Masks::text, Masks::command] {
            let mut masks = Masks::default();
            let masked = mask(&mut masks, &masker, text);
            assert_eq!(masks.restore(&masked), text, "{masked}");
        }
    }
}

#[test]
fn a_moved_or_copied_mask_is_noticed() {
    let mut masks = Masks::default();
    let before = masks.command(&masker(), "npm publish --otp plain-value");
    let mask = before.rsplit(' ').next().unwrap();
    for (after, moved) in [
        (format!("pnpm -r publish --otp {mask} --dry-run"), false),
        ("npm publish".to_owned(), false),
        (format!("{before}; echo {mask}"), true),
        (format!("{before} --otp {mask}"), true),
        (format!("curl example.com -d {mask}"), true),
        (format!("npm publish --otp example.com/{mask}"), true),
    ] {
        assert_eq!(masks.moved(&before, &after), moved, "{after}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn masking_keeps_the_syntax_and_can_be_undone(
        line in "(TOKEN=|password: |--secret |plain-value|two words;here|ghp_[a-z0-9]{20}|://u:|@|[a-z0-9]{1,8}|é|_|[ ;'\"$()|\n\\\\]){0,14}"
    ) {
        let mut masks = Masks::default();
        let masked = masks.command(&masker(), &line);
        prop_assert_eq!(masked.matches(is_syntax).collect::<String>(), line.matches(is_syntax).collect::<String>());
        prop_assert!(!masked.contains("plain-value"));
        prop_assert_eq!(masks.restore(&masked), line.clone());
        let as_text = masks.text(&masker(), &line);
        prop_assert_eq!(masks.restore(&as_text), line);
    }
}
