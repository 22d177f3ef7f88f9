//! Commands by id. A handler's error or panic is reported and never propagates to the caller.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::{KeyContext, KeyContexts, Log, Severity, StatusSink};
use crate::error::{format_error, get_panic_message};

type Handler<C> = Rc<dyn Fn(&mut C, &Value) -> Result<Value>>;

/// The description of a command, for the footer, the help screen and the palette.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandMetadata {
    pub title: Option<String>,
    pub category: Option<String>,
    /// The context in which the command is available, or `None` for a global command.
    pub when: Option<KeyContext>,
}

/// The id and the metadata of a registered command.
#[derive(Clone, Debug, PartialEq)]
pub struct CommandInfo {
    pub id: String,
    pub metadata: CommandMetadata,
}

struct Registration<C> {
    serial_number: u64,
    handler: Handler<C>,
    metadata: CommandMetadata,
}

struct Table<C> {
    commands: HashMap<String, Registration<C>>,
    registration_count: u64,
}

/// A table of commands whose handlers operate on a `C`.
///
/// Clones share the table, so a handler can register and execute commands.
pub struct Registry<C> {
    table: Rc<RefCell<Table<C>>>,
    log: Rc<dyn Log>,
    status_sink: Rc<dyn StatusSink>,
}

/// A handle to one registration of a command.
pub struct RegistrationHandle<C> {
    table: Weak<RefCell<Table<C>>>,
    id: String,
    serial_number: u64,
}

impl<C> RegistrationHandle<C> {
    /// Unregisters the command, unless a later registration has replaced it.
    pub fn dispose(&self) {
        let Some(table) = self.table.upgrade() else {
            return;
        };
        let commands = &mut table.borrow_mut().commands;
        if let Some(current) = commands.get(&self.id)
            && current.serial_number == self.serial_number
        {
            commands.remove(&self.id);
        }
    }
}

impl<C> Clone for Registry<C> {
    fn clone(&self) -> Self {
        Self {
            table: Rc::clone(&self.table),
            log: Rc::clone(&self.log),
            status_sink: Rc::clone(&self.status_sink),
        }
    }
}

impl<C> Registry<C> {
    /// Creates an empty registry that reports to `log` and `status_sink`.
    pub fn new(log: Rc<dyn Log>, status_sink: Rc<dyn StatusSink>) -> Self {
        let table = Table {
            commands: HashMap::new(),
            registration_count: 0,
        };
        Self {
            table: Rc::new(RefCell::new(table)),
            log,
            status_sink,
        }
    }

    /// Registers a command. If `id` is already registered, replaces it and logs a warning.
    pub fn register(
        &self,
        id: &str,
        handler: impl Fn(&mut C, &Value) -> Result<Value> + 'static,
        metadata: CommandMetadata,
    ) -> RegistrationHandle<C> {
        let mut table = self.table.borrow_mut();
        table.registration_count += 1;
        let serial_number = table.registration_count;
        let registration = Registration {
            serial_number,
            handler: Rc::new(handler),
            metadata,
        };
        if table.commands.insert(id.into(), registration).is_some() {
            let warning = format!("Command {id} was registered again; the later one is used");
            self.log.log(Severity::Warning, &warning);
        }

        RegistrationHandle {
            table: Rc::downgrade(&self.table),
            id: id.into(),
            serial_number,
        }
    }

    /// Runs the command `id` and returns its value, or reports its failure and returns `None`.
    pub fn execute(&self, context: &mut C, id: &str, args: &Value) -> Option<Value> {
        let Some(handler) = self.get_handler(id) else {
            self.status_sink
                .show(Severity::Error, &format!("Command not found: {id}"));
            return None;
        };
        self.run_guarded(id, || handler(context, args))
    }

    fn get_handler(&self, id: &str) -> Option<Handler<C>> {
        let table = self.table.borrow();
        Some(Rc::clone(&table.commands.get(id)?.handler))
    }

    /// Runs `action` and reports its error or panic as a failure of the command `id`.
    pub fn run_guarded<T>(&self, id: &str, action: impl FnOnce() -> Result<T>) -> Option<T> {
        let error = match catch_unwind(AssertUnwindSafe(action)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => error,
            Err(panic) => anyhow!("{id} hit a bug in gwt: {}", get_panic_message(&*panic)),
        };
        let message = format_error(&error);
        self.log.log(Severity::Error, &format!("{id}: {message}"));
        self.status_sink.show(Severity::Error, &message);
        None
    }

    /// Returns the metadata of the command `id`, or `None` if it is not registered.
    pub fn get_metadata(&self, id: &str) -> Option<CommandMetadata> {
        let table = self.table.borrow();
        Some(table.commands.get(id)?.metadata.clone())
    }

    /// Returns all commands in registration order.
    pub fn list(&self) -> Vec<CommandInfo> {
        let table = self.table.borrow();
        let mut commands: Vec<_> = table.commands.iter().collect();
        commands.sort_by_key(|(_, registration)| registration.serial_number);
        commands
            .into_iter()
            .map(|(id, registration)| CommandInfo {
                id: id.clone(),
                metadata: registration.metadata.clone(),
            })
            .collect()
    }

    /// Returns the commands of the disabled ones of `contexts`, each with the reason.
    pub fn list_disabled(&self, contexts: &KeyContexts) -> Vec<(CommandInfo, &'static str)> {
        let commands = self.list().into_iter();
        commands
            .filter_map(|info| {
                let reason = contexts.get_disabled_reason(info.metadata.when?)?;
                Some((info, reason))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Default)]
    struct MessageRecorder(RefCell<Vec<String>>);

    impl Log for MessageRecorder {
        fn log(&self, _: Severity, message: &str) {
            self.0.borrow_mut().push(message.into());
        }
    }

    impl StatusSink for MessageRecorder {
        fn show(&self, severity: Severity, message: &str) {
            self.log(severity, message);
        }
    }

    struct Fixture {
        registry: Registry<i64>,
        log: Rc<MessageRecorder>,
        status_sink: Rc<MessageRecorder>,
    }

    impl Fixture {
        fn new() -> Self {
            let log = Rc::new(MessageRecorder::default());
            let status_sink = Rc::new(MessageRecorder::default());
            Self {
                registry: Registry::new(log.clone(), status_sink.clone()),
                log,
                status_sink,
            }
        }

        fn register_constant(&self, id: &str, value: i64) -> RegistrationHandle<i64> {
            self.registry
                .register(id, move |_, _| Ok(json!(value)), CommandMetadata::default())
        }

        fn execute(&self, id: &str) -> Option<Value> {
            self.registry.execute(&mut 0, id, &Value::Null)
        }
    }

    #[test]
    fn handler_receives_context_and_arguments() {
        let registry = Fixture::new().registry;
        registry.register(
            "number.add",
            |number, args| Ok(json!(*number + args.as_i64().unwrap())),
            CommandMetadata::default(),
        );

        assert_eq!(
            registry.execute(&mut 2, "number.add", &json!(3)),
            Some(json!(5))
        );
    }

    #[test]
    fn list_returns_id_and_metadata() {
        let registry = Fixture::new().registry;
        let metadata = CommandMetadata {
            when: Some(KeyContext::Trash),
            ..CommandMetadata::default()
        };
        registry.register("a.b", |_, _| Ok(Value::Null), metadata.clone());

        let id = "a.b".to_owned();
        assert_eq!(registry.list(), [CommandInfo { id, metadata }]);
    }

    #[test]
    fn later_registration_replaces_earlier_with_warning() {
        let fixture = Fixture::new();
        fixture.register_constant("a.b", 1);
        fixture.register_constant("a.b", 2);

        assert_eq!(fixture.execute("a.b"), Some(json!(2)));
        assert_eq!(
            *fixture.log.0.borrow(),
            ["Command a.b was registered again; the later one is used"]
        );
    }

    #[test]
    fn dispose_unregisters_command() {
        let fixture = Fixture::new();

        fixture.register_constant("a.b", 1).dispose();

        assert_eq!(fixture.execute("a.b"), None);
        assert_eq!(*fixture.status_sink.0.borrow(), ["Command not found: a.b"]);
    }

    #[test]
    fn dispose_keeps_later_registration() {
        let fixture = Fixture::new();
        let first_handle = fixture.register_constant("a.b", 1);
        fixture.register_constant("a.b", 2);

        first_handle.dispose();

        assert_eq!(fixture.execute("a.b"), Some(json!(2)));
    }

    #[test]
    fn errors_and_panics_are_reported() {
        let fixture = Fixture::new();
        let registry = &fixture.registry;
        registry.register(
            "a.fail",
            |_, _| Err(anyhow!("no")),
            CommandMetadata::default(),
        );
        registry.register("a.panic", |_, _| panic!("oops"), CommandMetadata::default());

        assert_eq!(fixture.execute("a.fail"), None);
        assert_eq!(fixture.execute("a.panic"), None);

        assert_eq!(
            *fixture.status_sink.0.borrow(),
            ["no", "a.panic hit a bug in gwt: oops"]
        );
        assert_eq!(
            *fixture.log.0.borrow(),
            ["a.fail: no", "a.panic: a.panic hit a bug in gwt: oops"]
        );
    }

    #[test]
    fn handler_can_register_and_execute_commands() {
        let fixture = Fixture::new();
        let registry = fixture.registry.clone();
        fixture.registry.register(
            "a.outer",
            move |number, args| {
                registry.register("a.inner", |_, _| Ok(json!(7)), CommandMetadata::default());
                Ok(registry.execute(number, "a.inner", args).unwrap())
            },
            CommandMetadata::default(),
        );

        assert_eq!(fixture.execute("a.outer"), Some(json!(7)));
    }
}
