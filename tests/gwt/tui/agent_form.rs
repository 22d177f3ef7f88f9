//! The form that edits a custom agent, which must never damage a `tools.json`.

use expect_test::expect;
use serde_json::json;

use super::create_env_with_agent;
use crate::support::messages::TRUST_HINT;
use crate::support::{TestEnv, agent_entry, run_tui_test};

/// A file with a BOM, CRLF line endings, comments, trailing commas and an unknown key.
const HAND_WRITTEN_FILE: &str = "\u{feff}// mine\r\n{\r\n\t\"customCodingAgents\": [\r\n\
    \t\t{ \"command\": \"fake\", \"id\": \"a\", \"displayName\": \"Old\", /* why */ \
    \"type\": \"Command\", \"note\": 1.10, \"env\": { \"KEY\": \"hunter2\" }, },\r\n\
    \t],\r\n\t\"version\": \"1.0.0\"\r\n}\r\n";

#[test]
fn save_changes_only_edited_field() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write("dotfile", HAND_WRITTEN_FILE);
        env.sh("chmod 640 ~/dotfile; mkdir ~/.gwt; ln -s ../dotfile ~/.gwt/tools.json");
        let mut tui = env.open_tui_with_size(80, 24);

        tui.press(",<enter><tab><ctrl-u>New");
        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ global: ~/.gwt/tools.json ───────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        New                                                     │
            │   type               Command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │   env                KEY                                                     │
            │   models                                                                     │
            │   defaultModel                                                               │
            │   efforts                                                                    │
            │   defaultEffort                                                              │
            │   promptArgs                                                                 │
            │   headlessArgs                                                               │
            │   versionCommand                                                             │
            │ The name shown in the wizard.                                                │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             ctrl-s save  tab next  esc cancel  f1 help
        "#]]);

        tui.press("<ctrl-s>").assert_text("Custom agents");
        assert_eq!(env.read("dotfile"), HAND_WRITTEN_FILE.replace("Old", "New"));
        assert!(env.path(".gwt/tools.json").is_symlink());
        assert_eq!(env.sh("ls -l ~/dotfile | cut -c1-10"), "-rw-r-----");
        tui.assert_never_shown("hunter2");
    });
}

#[test]
fn form_validates_field_while_typing() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press(",ab c");

        tui.assert_snapshot(expect![[r#"
            ╭ New agent ─ global: ~/.gwt/tools.json ───────────────────────────────────────╮
            │ ! id                 b c                                                     │
            │ ! displayName                                                                │
            │   type               command                                                 │
            │ ! command                                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │ "id" may contain only the letters a-z and A-Z, digits and dashes. Write      │
            │ "b-c"                                                                        │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             ctrl-s save  tab next  esc cancel  ctrl-t global or local  f1 help
        "#]]);
    });
}

#[test]
fn save_rejects_missing_field() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();

        tui.press(",ab<ctrl-s>");

        tui.assert_snapshot(expect![[r#"
            ╭ New agent ─ global: ~/.gwt/tools.json ───────────────────────────────────────╮
            │   id                 b                                                       │
            │ ! displayName                                                                │
            │   type               command                                                 │
            │ ! command                                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │ The name shown in the wizard.                                                │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             not saved: "displayName" is missing
             ctrl-s save  tab next  esc cancel  ctrl-t global or local  f1 help
        "#]]);
        assert!(!env.path(".gwt/tools.json").exists());
    });
}

#[test]
fn form_adds_agent_to_new_private_file() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui_with_size(80, 24);
        // The rejected save moves the focus to the missing field.
        tui.press(",ab<ctrl-s>");

        tui.press("B<tab><tab>fake<tab><tab>-x 'y z'<tab><tab>[]<tab><tab><tab>K=v");
        tui.press("<tab>m | M | -m 1");
        tui.assert_snapshot(expect![[r#"
            ╭ New agent ─ global: ~/.gwt/tools.json ───────────────────────────────────────╮
            │   id                 b                                                       │
            │   displayName        B                                                       │
            │   type               command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs        -x 'y z'                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue  []                                                      │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │   env                K                                                       │
            │   models             m | M | -m 1                                            │
            │                                                                              │
            │   defaultModel                                                               │
            │   efforts                                                                    │
            │   defaultEffort                                                              │
            │   promptArgs                                                                 │
            │   headlessArgs                                                               │
            │ One per line: id | label | arguments                                         │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             ctrl-s save  tab next  esc cancel  ctrl-t global or local  f1 help
        "#]]);

        tui.press("<ctrl-s>").assert_text("Saved \"b\"");
        assert_eq!(env.sh("ls -l ~/.gwt/tools.json | cut -c1-10"), "-rw-------");
        env.sh("gwt run -a b --continue -m m");
        assert_eq!(env.last_call().args, ["fake", "-x", "y z", "-m", "1"]);
    });
}

#[test]
fn disabled_key_shows_reason() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();

        tui.press(",<enter><ctrl-t>");

        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ global: ~/.gwt/tools.json ───────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        A                                                       │
            │   type               command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │ The name for gwt run -a: letters, digits and dashes.                         │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             a saved agent stays in its file; copy it to add it to the other
             ctrl-s save  tab next  esc cancel  f1 help
        "#]]);
    });
}

#[test]
fn closing_edited_form_asks_for_confirmation() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let original = env.read(".gwt/tools.json");
        let mut tui = env.open_tui();

        tui.press(",<enter><tab>!<esc>");
        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ global: ~/.gwt/tools.json ───────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        A!                                                      │
            │   type               command                                                 │
            │   command            fake                                                    │
              ╭ Discard? ────────────────────────────────────────────────────────────────╮
              │ Your changes have not been saved.                                        │
              │                                                                          │
              │ Discard them? (y/n)                                                      │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │   permissionSkipArgs                                                         │
            │ The name shown in the wizard.                                                │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y").assert_text("Custom agents");
        assert_eq!(env.read(".gwt/tools.json"), original);
    });
}

#[test]
fn save_does_not_overwrite_concurrent_change() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui();
        tui.press(",<enter><tab>!");
        let changed = format!("// concurrent edit\n{}", env.read(".gwt/tools.json"));
        env.write(".gwt/tools.json", &changed);

        tui.press("<ctrl-s>");
        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ global: ~/.gwt/tools.json ───────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        A!                                                      │
            │   type               command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │ The name shown in the wizard.                                                │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             ~/.gwt/tools.json has changed on disk since it was read, so nothing was saved
             Make the change again.
             ctrl-s save  tab next  esc cancel  f1 help
        "#]]);
        assert_eq!(env.read(".gwt/tools.json"), changed);

        tui.press("<ctrl-s>").assert_text("Saved");
        assert_eq!(
            env.read(".gwt/tools.json"),
            changed.replace("\"A\"", "\"A!\"")
        );
    });
}

#[test]
fn save_does_not_overwrite_invalid_file() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui();
        env.write(".gwt/tools.json", "{oops");

        tui.press(",ab<tab>B<tab><tab>fake<ctrl-s>");

        tui.assert_snapshot(expect![[r#"
            ╭ New agent ─ global: ~/.gwt/tools.json ───────────────────────────────────────╮
            │   id                 b                                                       │
            │   displayName        B                                                       │
            │   type               command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs                                                                │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │ The program alone, without arguments.                                        │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             cannot edit the entries of ~/.gwt/tools.json:1:2: this word has no quotes
             Fix the file in an editor. Put keys and strings in double quotes; true, false
             and null are in lower case.
             ctrl-s save  tab next  esc cancel  ctrl-t global or local  f1 help
        "#]]);
        assert_eq!(env.read(".gwt/tools.json"), "{oops");
    });
}

#[test]
fn editing_one_field_does_not_approve_other_fields() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let fields = json!({"env": {"LD_PRELOAD": "theirs.so"}});
        env.write_local_agents([agent_entry("a", fields)]);
        let mut tui = env.open_tui_with_size(80, 20);

        tui.press(",<enter><tab>!<ctrl-s>");
        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ local: .gwt/tools.json ──────────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        A!                                                      │
            │   type               command                                                 │
              ╭ Approve? ────────────────────────────────────────────────────────────────╮
              │ This repository defines the agent "a" in .gwt/tools.json:                │
              │   id: "a"                                                                │
              │   displayName: "A!"                                                      │
              │   type: "command"                                                        │
              │   command: "fake"                                                        │
              │   env: {"LD_PRELOAD":"theirs.so"}                                        │
              │                                                                          │
              │ Approve it? It runs with your permissions. (y/n)                         │
              ╰──────────────────────────────────────────────────────────────────────────╯
            │   efforts                                                                    │
            │ The name shown in the wizard.                                                │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("n");
        env.run_gwt("run -a a").assert_failure(TRUST_HINT);
    });
}

#[test]
fn save_edits_entry_under_legacy_key_without_moving_it() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let entry = agent_entry("old", json!({}));
        let content = json!({"version": "1.0.0", "customTools": [entry]}).to_string();
        env.write(".gwt/tools.json", &content);
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press(",<enter><tab>!<ctrl-s>");

        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │   ─ global: ~/.gwt/tools.json ─                                              │
            │ ▌ old                     OLD!                    fake                       │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             ~/.gwt/tools.json:1:20  its agents are loaded: "customTools" is the earlier
             name of "customCodingAgents"; see ctrl-o
             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);
        assert_eq!(env.read(".gwt/tools.json"), content.replace("OLD", "OLD!"));
    });
}

#[test]
fn form_masks_secret_arguments() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let args = ["--api-key", "swordfish", "--url=https://me:hunter2@host/v1"];
        env.write_global_agents([agent_entry("a", json!({"defaultArgs": args}))]);
        let mut tui = env.open_tui();

        tui.press(",<enter>");

        tui.assert_snapshot(expect![[r#"
            ╭ Edit an agent ─ global: ~/.gwt/tools.json ───────────────────────────────────╮
            │   id                 a                                                       │
            │   displayName        A                                                       │
            │   type               command                                                 │
            │   command            fake                                                    │
            │   extends                                                                    │
            │   defaultArgs        --api-key '***' '--url=https://me:***@host/v1'          │
            │   modeArgs.normal                                                            │
            │   modeArgs.continue                                                          │
            │   modeArgs.resume                                                            │
            │   permissionSkipArgs                                                         │
            │ The name for gwt run -a: letters, digits and dashes.                         │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             ctrl-s save  tab next  esc cancel  f1 help
        "#]]);
        tui.assert_never_shown("swordfish");
        tui.assert_never_shown("hunter2");
    });
}
