//! The list of custom agents.

use expect_test::expect;
use serde_json::json;

use super::create_env_with_agent;
use crate::support::{TestEnv, agent_entry, run_tui_test};

#[test]
fn empty_list_shows_hint() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press(",");

        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │ There are none yet. Press a to add one.                                      │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);
    });
}

#[test]
fn list_reports_invalid_file() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        let mut tui = env.open_tui_with_size(80, 10);
        env.write(".gwt/tools.json", "{oops");

        tui.press(",");

        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │ cannot edit the entries of ~/.gwt/tools.json:1:2: this word has no quotes    │
            │ Fix the file in an editor. Put keys and strings in double quotes; true,      │
            │ false and null are in lower case.                                            │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);
    });
}

#[test]
fn agent_copied_to_local_file_is_approved() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press(",c<ctrl-t>")
            .assert_text("New agent ─ local")
            .press("<ctrl-s>");

        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │   ─ global: ~/.gwt/tools.json ─                                              │
            │   a                       A                       fake                       │
            │   ─ local: .gwt/tools.json ─                                                 │
            │ ▌ a-copy                  A                       fake                       │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Saved "a-copy" in .gwt/tools.json
             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);
        env.run_gwt("run -a a-copy").assert_success();
    });
}

#[test]
fn agent_is_deleted_after_confirmation() {
    run_tui_test(|| {
        let env = create_env_with_agent("");
        let mut tui = env.open_tui_with_size(80, 10);
        tui.press(",c<ctrl-t><ctrl-s>");

        tui.press("d");
        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │   ─ global: ~/.gwt/tools.json ─                                              │
              ╭ Delete? ─────────────────────────────────────────────────────────────────╮
              │ The entry "a-copy" will be deleted from .gwt/tools.json.                 │
              │                                                                          │
              │ Delete the agent? (y/n)                                                  │
              ╰──────────────────────────────────────────────────────────────────────────╯
            ╰──────────────────────────────────────────────────────────────────────────────╯

             y yes  n no  ? help
        "#]]);

        tui.press("y");
        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │   ─ global: ~/.gwt/tools.json ─                                              │
            │ ▌ a                       A                       fake                       │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            │                                                                              │
            ╰──────────────────────────────────────────────────────────────────────────────╯
             Deleted "a-copy"
             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);
        env.run_gwt("run -a a-copy").assert_exit_code(1);
        assert!(!env.read("shop/.gwt/tools.json").contains("a-copy"));
    });
}

#[test]
fn list_and_wizard_filter_two_thousand_agents() {
    run_tui_test(|| {
        let env = TestEnv::with_fixed_dates();
        env.write_global_agents(
            (0..2000).map(|index| agent_entry(&format!("agent-{index}"), json!({}))),
        );
        let mut tui = env.open_tui_with_size(80, 10);

        tui.press(",/").paste("agent-1999").press("<enter>");
        tui.assert_snapshot(expect![[r#"
            ╭ Custom agents ───────────────────────────────────────────────────────────────╮
            │ /agent-1999                                                                  │
            │ ▌ agent-1999              AGENT-1999              fake                       │
            │   agent-199               AGENT-199               fake                       │
            │   agent-1990              AGENT-1990              fake                       │
            │   agent-1991              AGENT-1991              fake                       │
            │   agent-1992              AGENT-1992              fake                       │
            ╰──────────────────────────────────────────────────────────────────────────────╯

             enter edit  a add  c copy  d delete  esc back  ctrl-e editor  ? help
        "#]]);

        tui.press("<esc><enter>").paste("agent-1234").press("<tab>");
        assert_eq!(env.wait_for_call(0).env["GWT_AGENT"], "agent-1234");
    });
}
