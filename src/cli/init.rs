//! The init's command line, under drainit's own name and under tini's.

use std::ffi::{CStr, CString};

use log::LevelFilter;

use super::expand::expand;
use super::options::{self as opt, Given};
use super::{tini, values, warnings};
use crate::env::Env;
use crate::init::{self, Config, Policy, Scope, termination_log};
use crate::logging;

use crate::text::{Quoted, Seconds};

pub struct Invocation<'a> {
    pub role: Role<'a>,
    pub log_level: LevelFilter,
    pub log_filter: &'a str,
    pub warnings: Vec<String>,
}

pub enum Role<'a> {
    Init(Config<'a>),
    Pause(Policy),
    Install(CString),
    Print(&'static str),
}

/// Why the command will not be started.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub code: u8,
    pub termination_log: Option<CString>,
}

/// `program` is the name that we were started under, and `args` is the rest.
pub fn parse<'a>(program: &CStr, args: &[&CStr], env: Env<'a>) -> Result<Invocation<'a>, Refusal> {
    let given = Given::from_variables(&env);
    let as_tini = tini::is_tini(program);
    let mut reader = Reader {
        supervises: !as_tini || given.sets_an_option_by_variable(),
        as_tini,
        given,
    };
    reader.invocation(args, env).map_err(|message| Refusal {
        message,
        code: if reader.supervises {
            init::OWN_ERROR
        } else {
            init::TINI_ERROR
        },
        termination_log: reader.termination_log().ok().flatten(),
    })
}

struct Reader<'a> {
    given: Given<'a>,
    as_tini: bool,
    supervises: bool,
}

impl<'a> Reader<'a> {
    fn invocation(&mut self, args: &[&CStr], env: Env<'a>) -> Result<Invocation<'a>, String> {
        let print = |text| Invocation {
            role: Role::Print(text),
            log_level: LevelFilter::Off,
            log_filter: "",
            warnings: Vec::new(),
        };
        if self.as_tini && args == [c"--version"] {
            return Ok(print(tini::VERSION));
        }
        let command = self
            .given
            .add_flags(args, self.as_tini)
            .map_err(|error| self.with_usage(&error))?;
        let command = if self.as_tini {
            tini::without_late_separator(args, command)
        } else {
            command.to_vec()
        };
        for (option, text) in [
            (
                &opt::HELP,
                if self.as_tini {
                    tini::HELP
                } else {
                    include_str!("help.txt")
                },
            ),
            (
                &opt::VERSION,
                concat!("drainit ", env!("CARGO_PKG_VERSION"), "\n"),
            ),
            (&opt::LICENSE, include_str!("../../LICENSE")),
        ] {
            if self.given.has_flag(option) {
                return Ok(print(text));
            }
        }

        let hook = self.given.one(&opt::PRE_STOP, values::words)?;
        let policy = self.policy(hook.is_some(), &env)?;
        Ok(Invocation {
            log_level: tini::log_level(self.given.count(&opt::VERBOSE), &env),
            log_filter: self.log_filter()?,
            warnings: warnings::about(&self.given, &policy, hook.as_deref().unwrap_or_default()),
            role: self.role(&command, hook, policy, env)?,
        })
    }

    fn role(
        &self,
        command: &[&CStr],
        hook: Option<Vec<CString>>,
        policy: Policy,
        env: Env<'a>,
    ) -> Result<Role<'a>, String> {
        let install = self.given.one(&opt::INSTALL, values::path)?;
        match (install, self.given.has_flag(&opt::PAUSE), command.first()) {
            (None, false, Some(_)) => self.config(command, hook, policy, env).map(Role::Init),
            (None, true, None) => Ok(Role::Pause(policy)),
            (Some(path), false, None) => Ok(Role::Install(path)),
            (None, false, None) => Err(self.with_usage("no command to run")),
            (Some(_), true, _) => Err("--install and --pause cannot be combined".into()),
            (install, _, Some(word)) => Err(format!(
                "{} takes no command, but got {}",
                if install.is_some() {
                    "--install PATH"
                } else {
                    "-P (--pause)"
                },
                Quoted(word.to_bytes())
            )),
        }
    }

    fn config(
        &self,
        command: &[&CStr],
        mut hook: Option<Vec<CString>>,
        policy: Policy,
        mut env: Env<'a>,
    ) -> Result<Config<'a>, String> {
        let mut command: Vec<CString> = command.iter().map(|&word| word.into()).collect();
        if self.given.switch(&opt::EXPAND_ENV)? {
            for word in command.iter_mut().chain(hook.iter_mut().flatten()) {
                // Neither a word nor a variable can hold a NUL.
                *word = CString::new(expand(word.to_bytes(), &env)?).unwrap_or_default();
            }
        }
        // A copy of drainit inside the command must not do these a second time.
        for option in [
            &opt::DRAIN_DELAY,
            &opt::PRE_STOP,
            &opt::EXPAND_ENV,
            &opt::REWRITE,
        ] {
            env.remove(option.variable);
        }
        Ok(Config {
            command,
            hook,
            drain_ports: Vec::new(),
            subreaper: self.supervises
                || self.given.has_flag(&opt::SUBREAPER)
                || env.get(tini::SUBREAPER).is_some(),
            publishes_phase: !self.as_tini || policy.drains(),
            parent_death_signal: self.given.one(&opt::PARENT_DEATH, values::signal)?,
            warns_on_reap: self.given.has_flag(&opt::WARN_ON_REAP),
            termination_log: self.termination_log()?,
            policy,
            env,
        })
    }

    fn policy(&self, has_hook: bool, env: &Env<'_>) -> Result<Policy, String> {
        let given = &self.given;
        let mut policy = if self.supervises {
            Policy::default()
        } else {
            Policy::tini()
        };
        policy.has_hook = has_hook;
        policy.drain_delay = given
            .one(&opt::DRAIN_DELAY, values::duration)?
            .unwrap_or(policy.drain_delay);
        policy.grace = given.one(&opt::GRACE, values::duration)?;
        policy.leftover_timeout = given
            .one(&opt::LEFTOVER_TIMEOUT, values::duration)?
            .unwrap_or(policy.leftover_timeout);
        policy.stop_signal = given.one(&opt::STOP_SIGNAL, values::stop_signal)?;
        for signal in given.list(&opt::STOP_ON, values::incoming_signal)? {
            policy.stop_on.insert(signal);
        }
        // An outer copy of drainit has read the same variable, and passes a stop request on as that signal.
        if let Some(Ok(signal)) = given
            .variable(opt::STOP_SIGNAL.variable)
            .map(values::incoming_signal)
            && !init::is_pid_1()
        {
            policy.stop_on.insert(signal);
        }
        policy
            .rewrites
            .extend(given.list(&opt::REWRITE, values::rewrite)?);
        policy.success_codes = given.list(&opt::SUCCESS_CODE, values::exit_code)?;
        (policy.scope, policy.forwards_to_group) = self.scope(env)?;
        self.check_budget(&policy)?;
        Ok(policy)
    }

    /// The scope of the stop signal, and whether all other signals go to the group.
    fn scope(&self, env: &Env<'_>) -> Result<(Scope, bool), String> {
        let group = match (
            self.given.has_flag(&opt::GROUP),
            env.get(tini::KILL_PROCESS_GROUP),
        ) {
            (true, _) => Some(opt::GROUP.flag),
            (false, variable) => variable.map(|_| tini::KILL_PROCESS_GROUP),
        };
        match (self.given.one(&opt::STOP_SCOPE, values::scope)?, group) {
            (Some(Scope::Child), Some(group)) => Err(format!(
                "{group} signals the whole group, which contradicts {} child; drop one of them, \
                 or use --stop-scope group",
                self.given.name(&opt::STOP_SCOPE)
            )),
            (_, Some(_)) => Ok((Scope::Group, true)),
            (Some(scope), None) => Ok((scope, false)),
            (None, None) => Ok((
                if self.as_tini {
                    Scope::Child
                } else {
                    Scope::Group
                },
                false,
            )),
        }
    }

    fn check_budget(&self, policy: &Policy) -> Result<(), String> {
        let [delay, hook, grace] =
            [&opt::DRAIN_DELAY, &opt::PRE_STOP, &opt::GRACE].map(|option| self.given.name(option));
        let needed = policy.drain_delay.saturating_add(Policy::RESERVE);
        let enough = Seconds(
            needed
                .saturating_add(Policy::RESERVE)
                .saturating_add(Policy::RESERVE),
        );
        match policy.grace {
            None if policy.has_hook => Err(format!(
                "{hook} needs --grace (DRAINIT_GRACE), so that a hung hook cannot cost the application its \
                 stop signal; for example --grace {enough}"
            )),
            Some(given) if !policy.drain_delay.is_zero() && given < needed => Err(format!(
                "{delay} {} leaves the application less than 2s of {grace} {}; shorten the delay, \
                 or use for example --grace {enough}",
                Seconds(policy.drain_delay),
                Seconds(given)
            )),
            Some(given) if policy.has_hook && given <= Policy::RESERVE => Err(format!(
                "{grace} {} leaves no time for {hook}, because the last 2s are the application's; \
                 use for example --grace {enough}",
                Seconds(given)
            )),
            None | Some(_) => Ok(()),
        }
    }

    fn log_filter(&self) -> Result<&'a str, String> {
        let Some(text) = self.given.variable(opt::LOG_VARIABLE) else {
            return Ok("");
        };
        (str::from_utf8(values::bare(text))
            .ok()
            .filter(|filter| logging::accepts(filter)))
        .ok_or_else(|| {
            opt::invalid(
                opt::LOG_VARIABLE,
                text,
                "a filter such as warn, debug or drainit=trace",
            )
        })
    }

    fn termination_log(&self) -> Result<Option<CString>, String> {
        let path = self.given.one(&opt::TERMINATION_LOG, values::path)?;
        Ok(self
            .supervises
            .then(|| path.unwrap_or_else(|| termination_log::DEFAULT_PATH.into())))
    }

    fn with_usage(&self, error: &str) -> String {
        let name = if self.as_tini { "tini" } else { "drainit" };
        format!(
            "{error}. Usage: {name} [OPTIONS] [--] COMMAND [ARG...]; {name} -h lists the options"
        )
    }
}
