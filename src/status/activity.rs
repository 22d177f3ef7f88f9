//! What a row's agent is doing, whether it runs in the background, headless or in the foreground.

use super::Row;
use crate::agents::AgentState;
use crate::launch::LaunchRecord;
use crate::runs::{Run, RunState};
use crate::sessions::Session;
use crate::text::get_first_line;

/// The state of an agent, as it is displayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ActivityState {
    /// The agent is not ready yet.
    Starting,
    /// The agent is processing a prompt.
    Working,
    /// The agent needs a permission or an answer.
    Waiting,
    /// The agent has finished a turn, and the user has not seen that yet.
    Done,
    /// The agent is ready for a prompt, or the user has seen the result of its run.
    Idle,
    /// The agent could not start or exited with an error, or its turn, run or check failed.
    Failed,
    /// A shutdown interrupted the session, or the run was cancelled.
    Interrupted,
    /// The agent exited without an error, or was stopped.
    Exited,
}

impl ActivityState {
    /// Returns the name that is displayed and serialized.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What an agent is doing, or did last. All text is redacted.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    /// The state, or `None` if there is only the record of a past launch.
    pub state: Option<ActivityState>,
    /// The display name of the agent.
    pub agent_name: String,
    /// The start of the prompt, on one line.
    pub prompt: Option<String>,
    /// The agent's last message, on one line.
    pub last_message: Option<String>,
    /// The lines of the dialog, while the agent is waiting.
    pub question: Vec<String>,
    /// The Unix time of the last change.
    pub changed_at: u64,
}

/// Returns the activity of the last launch of `row`, if it has had one.
pub fn get_row_activity(row: &Row) -> Option<Activity> {
    Some(get_launch_activity(row, row.last_launch.as_ref()?))
}

/// Returns the state of `session`.
pub fn get_session_state(session: &Session) -> ActivityState {
    match (session.state, session.exit_code) {
        (AgentState::Waiting, _) => ActivityState::Waiting,
        (AgentState::Working | AgentState::Idle, _) if session.is_starting => {
            ActivityState::Starting
        }
        (AgentState::Working, _) => ActivityState::Working,
        (AgentState::Exited, _) if session.has_failed() => ActivityState::Failed,
        (AgentState::Exited, None) => ActivityState::Interrupted,
        _ if session.is_unseen && session.has_turn_failed => ActivityState::Failed,
        _ if session.is_unseen => ActivityState::Done,
        (AgentState::Idle, _) => ActivityState::Idle,
        (AgentState::Exited, Some(_)) => ActivityState::Exited,
    }
}

/// Returns the state of `session` for display, such as "waiting" or "failed 1".
pub fn format_session_state(session: &Session) -> String {
    match (get_session_state(session), session.exit_code) {
        (state @ (ActivityState::Failed | ActivityState::Exited), Some(code)) => {
            format!("{} {code}", state.name())
        }
        (state, _) => state.name().into(),
    }
}

/// Returns the activity of `session`.
pub fn get_session_activity(session: &Session) -> Activity {
    let state = get_session_state(session);
    let question = match state {
        ActivityState::Waiting => session.question.clone(),
        _ => Vec::new(),
    };
    Activity {
        state: Some(state),
        agent_name: session.launch.agent_name.clone(),
        prompt: session.prompt.clone(),
        last_message: session.last_message.clone(),
        question,
        changed_at: session.state_changed_at,
    }
}

/// Returns the activity of the last `launch` of `row`, without regard to any session.
fn get_launch_activity(row: &Row, launch: &LaunchRecord) -> Activity {
    let record = row.activity_record.clone().unwrap_or_default();
    let mut activity = Activity {
        state: None,
        agent_name: launch.agent_name.clone(),
        prompt: record.prompt,
        last_message: record.last_message,
        question: Vec::new(),
        changed_at: row.get_agent_time().unwrap_or(launch.launched_at),
    };

    if let Some(run) = &row.run {
        let is_unseen = record.unseen_run_id.as_ref() == Some(&run.id);
        activity.state = Some(get_run_state(run, is_unseen));
        activity.last_message = get_run_message(run);
        if activity.prompt.is_none() && !run.prompt.is_empty() {
            activity.prompt = Some(run.prompt.clone());
        }
    } else if record.has_spawn_failed {
        activity.state = Some(ActivityState::Failed);
    } else if row.is_in_use {
        // A foreground agent reports no state, and any other has none before its record exists.
        let is_starting =
            launch.run_id.is_some() || launch.is_background && record.changed_at.is_none();
        activity.state = Some(if is_starting {
            ActivityState::Starting
        } else {
            ActivityState::Working
        });
    } else if record.changed_at.is_some() {
        activity.state = Some(ActivityState::Exited);
    }
    activity
}

/// Returns the state of `run`. `is_unseen` tells done from idle.
pub fn get_run_state(run: &Run, is_unseen: bool) -> ActivityState {
    match run.state {
        RunState::Queued => ActivityState::Starting,
        RunState::Running | RunState::Checking => ActivityState::Working,
        RunState::Interrupted => ActivityState::Interrupted,
        _ if !run.is_successful() => ActivityState::Failed,
        _ if is_unseen => ActivityState::Done,
        _ => ActivityState::Idle,
    }
}

/// Returns the line that describes the progress or the result of `run`.
pub fn get_run_message(run: &Run) -> Option<String> {
    match (run.state, &run.error) {
        (RunState::Failed, Some(error)) => Some(get_first_line(error).into()),
        (RunState::Succeeded, _) if !run.is_successful() => Some("The check failed".into()),
        _ => run.last_message.clone(),
    }
}
