//! A headless run whose gwt process is killed.

use crate::support::{TestEnv, is_process_alive, send_signal, wait_until};

#[test]
fn killing_delegate_terminates_agent_and_marks_run_interrupted() {
    let env = TestEnv::with_headless_agent("exec sleep 600");
    let terminal = env.spawn_terminal("exec gwt delegate x -p go");
    let call = env.wait_for_call(0);

    send_signal(&terminal.pid(), "KILL");

    wait_until("the agent to exit", || !is_process_alive(&call.pid));
    wait_until("the run to be listed as interrupted", || {
        env.run_gwt_json("runs --json")[0]["state"] == "interrupted"
    });
}
