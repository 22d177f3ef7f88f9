//! Telling a finished turn from an agent that has merely become ready or redrawn its screen.

use std::time::{Duration, Instant};

use super::AgentState;
use super::screen::Layout;
use super::state_detector::AgentEvents;

/// How long an agent that declares its state may take to react to a sent text.
const REACTION_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a built-in agent may be idle before it starts on its initial prompt, by what it shows.
/// On a busy machine, OpenCode's screen stays blank for a minute.
const BLANK_SCREEN_TIMEOUT: Duration = Duration::from_secs(120);
const FRAMED_SCREEN_TIMEOUT: Duration = Duration::from_secs(30);
/// No agent counts as starting for longer than this, unless it is about to take its prompt.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);

/// What a host knows about its agent at one time.
#[derive(Clone, Copy, Default)]
pub struct Observation {
    /// The detected state, or `None` while the screen has yet to be read after a change.
    pub state: Option<AgentState>,
    /// Whether the state comes from a status report or a title, and not from timing.
    pub is_declared: bool,
    /// Whether a built-in agent has set up its interface.
    pub has_started: bool,
    /// The kind of interface on the screen.
    pub layout: Layout,
    /// Whether the screen shows a message of the agent.
    pub has_message: bool,
    /// What has happened since the previous observation.
    pub events: AgentEvents,
}

/// The evidence that an agent has worked on a turn, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum WorkEvidence {
    #[default]
    None,
    Output,
    Declared,
}

/// One prompt and the agent's work on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turn {
    /// False if the agent resumed work by itself.
    pub is_requested: bool,
    is_initial: bool,
    evidence: WorkEvidence,
}

/// The result of [`TurnTracker::update`].
#[derive(Debug, Default, PartialEq)]
pub struct TurnUpdate {
    /// The state to record, or `None` to keep the recorded one.
    pub state: Option<AgentState>,
    /// The turn that has just finished.
    pub finished_turn: Option<Turn>,
}

/// Follows the start-up and the turns of one agent. It never reads the clock itself.
pub struct TurnTracker {
    is_builtin: bool,
    launched_at: Instant,
    is_starting: bool,
    turn: Option<Turn>,
    idle_since: Option<Instant>,
    /// Until then, the declared state is still the one from before the sent text.
    reaction_deadline: Option<Instant>,
}

impl TurnTracker {
    /// Returns the tracker of an agent that was launched at `now`.
    pub fn new(is_builtin: bool, has_prompt: bool, now: Instant) -> Self {
        Self {
            is_builtin,
            launched_at: now,
            is_starting: true,
            turn: has_prompt.then_some(Turn {
                is_requested: true,
                is_initial: true,
                evidence: WorkEvidence::None,
            }),
            idle_since: None,
            reaction_deadline: None,
        }
    }

    /// Returns true until the agent is ready or, if it has a prompt, working on that.
    pub fn is_starting(&self) -> bool {
        self.is_starting
    }

    /// Returns true if a turn has been requested or started, and has not finished.
    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Returns true if the next update may differ although nothing has happened.
    pub fn has_timer(&self) -> bool {
        self.is_starting
            || self.reaction_deadline.is_some()
            || self.idle_since.is_some() && self.turn.is_some_and(|turn| turn.is_initial)
    }

    /// Processes `observation`, which was made at `now`.
    pub fn update(&mut self, observation: &Observation, now: Instant) -> TurnUpdate {
        self.apply_events(observation, now);
        let state = if self.reaction_deadline.is_some() {
            Some(AgentState::Working)
        } else {
            let sent_state = observation.events.has_sent.then_some(AgentState::Working);
            observation.state.or(sent_state)
        };

        let mut update = TurnUpdate {
            state,
            finished_turn: None,
        };
        if state == Some(AgentState::Idle) {
            let idle_duration = now - *self.idle_since.get_or_insert(now);
            if !self.is_initial_turn_pending(observation, idle_duration) {
                update.finished_turn = self.finish_turn(observation.is_declared);
            } else if !self.is_starting {
                update.state = Some(AgentState::Working);
            }
        } else {
            self.idle_since = None;
        }
        self.is_starting = self.is_starting && !self.is_ready(observation, now);
        update
    }

    fn apply_events(&mut self, observation: &Observation, now: Instant) {
        let events = observation.events;
        if events.has_submitted {
            self.turn.get_or_insert_default().is_requested = true;
        }
        if events.has_sent {
            self.reaction_deadline = Some(now + REACTION_TIMEOUT);
        }
        let has_reacted = events.has_reported || events.has_declared_work;
        self.reaction_deadline
            .take_if(|deadline| has_reacted || !observation.is_declared || now >= *deadline);

        // Only an agent that has taken its prompt says that it is busy.
        if let Some(turn) = &mut self.turn
            && observation.layout == Layout::Busy
        {
            turn.is_initial = false;
        }
        // A built-in agent also declares work while it loads its tools.
        let is_loading = self.is_builtin && self.is_starting && self.turn.is_none();
        if events.has_declared_work && !is_loading {
            self.turn.get_or_insert_default().evidence = WorkEvidence::Declared;
        }
        if let Some(turn) = &mut self.turn
            && events.has_printed
            && turn.evidence == WorkEvidence::None
        {
            turn.evidence = WorkEvidence::Output;
        }
    }

    /// Returns true if an agent that has been idle for `idle_duration` has probably not started on
    /// its initial prompt yet.
    fn is_initial_turn_pending(&self, observation: &Observation, idle_duration: Duration) -> bool {
        let Some(turn) = self.turn.filter(|turn| turn.is_initial) else {
            return false;
        };
        let (timeout, has_answered) = match observation.layout {
            Layout::Blank if self.is_builtin => (BLANK_SCREEN_TIMEOUT, false),
            Layout::Framed if self.is_builtin => (FRAMED_SCREEN_TIMEOUT, observation.has_message),
            _ if self.is_builtin => (REACTION_TIMEOUT, false),
            _ => (REACTION_TIMEOUT, turn.evidence == WorkEvidence::Output),
        };
        let has_worked =
            turn.evidence == WorkEvidence::Declared || has_answered && !observation.is_declared;
        !has_worked && idle_duration < timeout
    }

    /// Ends the current turn, if the agent has worked on it.
    pub fn finish_turn(&mut self, is_declared: bool) -> Option<Turn> {
        let required_evidence = if is_declared {
            WorkEvidence::Declared
        } else {
            WorkEvidence::Output
        };
        let turn = self.turn.as_mut()?;
        turn.is_initial = false;
        self.turn.take_if(|turn| turn.evidence >= required_evidence)
    }

    fn is_ready(&self, observation: &Observation, now: Instant) -> bool {
        let is_idle = observation.state == Some(AgentState::Idle);
        let has_interface = observation.has_started || !self.is_builtin;
        let uptime = now - self.launched_at;
        match self.turn {
            Some(turn) if turn.evidence == WorkEvidence::Declared || !turn.is_initial => true,
            Some(_) if is_idle || observation.state.is_none() => false,
            _ if uptime > STARTUP_TIMEOUT => true,
            Some(turn) => {
                has_interface && !observation.is_declared && turn.evidence == WorkEvidence::Output
            }
            None if self.is_builtin => has_interface && is_idle,
            None => is_idle || observation.is_declared || uptime > REACTION_TIMEOUT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AgentState::{Idle, Working};
    use super::*;

    /// A tracker with a simulated clock.
    struct Fixture {
        tracker: TurnTracker,
        now: Instant,
        observation: Observation,
    }

    impl Fixture {
        fn new(is_declared: bool, has_prompt: bool) -> Self {
            let now = Instant::now();
            Self {
                tracker: TurnTracker::new(true, has_prompt, now),
                now,
                observation: Observation {
                    is_declared,
                    has_started: true,
                    layout: Layout::Framed,
                    ..Observation::default()
                },
            }
        }

        /// Observes `state` a second later. Returns the recorded state, and whether a turn ended.
        fn observe_state(&mut self, state: AgentState) -> (AgentState, bool) {
            self.now += Duration::from_secs(1);
            let events = &mut self.observation.events;
            events.has_printed = true;
            events.has_declared_work = self.observation.is_declared && state == Working;
            self.observation.state = Some(state);
            let update = self.tracker.update(&self.observation, self.now);
            self.observation.events = AgentEvents::default();
            (update.state.unwrap(), update.finished_turn.is_some())
        }
    }

    #[test]
    fn startup_without_prompt_is_not_a_turn() {
        for is_declared in [false, true] {
            let mut fixture = Fixture::new(is_declared, false);

            fixture.observe_state(Working);
            assert!(fixture.tracker.is_starting());

            assert_eq!(fixture.observe_state(Idle), (Idle, false));
            assert!(!fixture.tracker.is_starting() && !fixture.tracker.has_timer());
        }
    }

    #[test]
    fn agent_is_starting_until_it_takes_its_prompt() {
        let mut fixture = Fixture::new(true, true);

        assert_eq!(fixture.observe_state(Idle), (Idle, false));
        assert!(fixture.tracker.is_starting());

        fixture.observe_state(Working);
        assert!(!fixture.tracker.is_starting());
        assert_eq!(fixture.observe_state(Idle), (Idle, true));
    }

    #[test]
    fn pause_before_first_message_does_not_finish_turn() {
        let mut fixture = Fixture::new(false, true);
        fixture.observe_state(Working);

        assert_eq!(fixture.observe_state(Idle), (Working, false));

        fixture.observation.has_message = true;
        assert_eq!(fixture.observe_state(Idle), (Idle, true));
    }

    #[test]
    fn redraw_after_turn_is_not_a_turn() {
        let mut fixture = Fixture::new(false, true);
        fixture.observation.has_message = true;
        assert_eq!(fixture.observe_state(Idle), (Idle, true));

        fixture.observe_state(Working);

        assert_eq!(fixture.observe_state(Idle), (Idle, false));
    }

    #[test]
    fn ignored_text_is_working_until_reaction_timeout() {
        let mut fixture = Fixture::new(true, false);
        fixture.observe_state(Idle);
        fixture.observation.events.has_submitted = true;
        fixture.observation.events.has_sent = true;

        for _ in 0..3 {
            assert_eq!(fixture.observe_state(Idle), (Working, false));
        }

        assert_eq!(fixture.observe_state(Idle), (Idle, false));
        assert!(!fixture.tracker.has_timer());
    }
}
