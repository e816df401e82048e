//! Follows a syntax tree. Each step takes its standard input, if known, and returns its output.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, ExtendedTestExpr, Pipeline, RedirectList, SimpleCommand,
    SourceLocation,
};

use crate::parse::{Refusal, parse};
use crate::redirect::Streams;
use crate::state::State;

impl State<'_> {
    pub fn script(&mut self, text: &str, input: Option<&str>) -> String {
        if !self.spend(text.len().saturating_mul(8)) {
            return String::new();
        }
        self.nested(|state| {
            match parse(text) {
                Ok(program) => {
                    let lists = program.complete_commands.iter();
                    return lists.map(|list| state.list(list, input)).collect();
                }
                Err(Refusal::TooLarge) => state.give_up(),
                Err(Refusal::Syntax) => state.unknown_code("the command does not parse", ""),
            }
            state.hole("sh", text)
        })
    }

    fn list(&mut self, list: &CompoundList, input: Option<&str>) -> String {
        let mut output = String::new();
        for ast::CompoundListItem(chain, separator) in &list.0 {
            if self.found.is_too_large {
                break;
            }
            output += &match separator {
                ast::SeparatorOperator::Async => {
                    self.in_subshell(|state| state.chain(chain, input))
                }
                ast::SeparatorOperator::Sequence => self.chain(chain, input),
            };
        }
        output
    }

    fn chain(&mut self, chain: &ast::AndOrList, input: Option<&str>) -> String {
        let output = self.pipeline(&chain.first, input);
        if chain.additional.is_empty() {
            return output;
        }
        self.in_branch(|state| {
            let rest = chain.additional.iter();
            rest.fold(output, |output, (AndOr::And(next) | AndOr::Or(next))| {
                output + &state.pipeline(next, input)
            })
        })
    }

    fn branch(&mut self, list: &CompoundList, input: Option<&str>) -> String {
        let directory = self.scope.directory.clone();
        let output = self.in_branch(|state| state.list(list, input));
        if self.scope.directory != directory {
            let either = self.hole("cd", "");
            self.change_directory(&either);
        }
        output
    }

    fn pipeline(&mut self, pipeline: &Pipeline, input: Option<&str>) -> String {
        if let [only] = &*pipeline.seq {
            return self.command(only, input);
        }
        let mut piped = None;
        for command in &pipeline.seq {
            piped =
                Some(self.in_subshell(|state| state.command(command, piped.as_deref().or(input))));
        }
        piped.unwrap_or_default()
    }

    fn command(&mut self, command: &ast::Command, input: Option<&str>) -> String {
        if !self.spend(100 + input.map_or(0, str::len)) {
            return String::new();
        }
        match command {
            ast::Command::Simple(simple) => self.simple(simple, input),
            ast::Command::Compound(body, redirects) => {
                self.redirected(body, redirects.as_ref(), input)
            }
            ast::Command::Function(function) => {
                let length = function.body.location().map_or(0, |span| span.length());
                if !self.spend(length * 8) {
                    return String::new();
                }
                self.uncalled.insert(function.fname.value.clone());
                self.functions.insert(function.fname.value.clone(), Rc::new(function.body.clone()));
                String::new()
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.streams(redirects.as_ref());
                self.test(&test.expr);
                String::new()
            }
        }
    }

    pub fn redirected(
        &mut self,
        body: &CompoundCommand,
        redirects: Option<&RedirectList>,
        input: Option<&str>,
    ) -> String {
        let streams = self.streams(redirects);
        let output = self.nested(|state| state.compound(body, streams.input.as_deref().or(input)));
        self.deliver(output, streams)
    }

    fn compound(&mut self, command: &CompoundCommand, input: Option<&str>) -> String {
        match command {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, input),
            CompoundCommand::Subshell(shell) => {
                self.in_subshell(|state| state.list(&shell.list, input))
            }
            CompoundCommand::Coprocess(process) => self.command(&process.body, None),
            CompoundCommand::Arithmetic(arithmetic) => {
                self.expand_document(&arithmetic.expr.value);
                String::new()
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in
                    [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten()
                {
                    self.expand_document(&part.value);
                }
                self.branch(&clause.body.list, input)
            }
            CompoundCommand::ForClause(clause) => {
                let values = match &clause.values {
                    Some(words) => words.iter().flat_map(|word| self.expand(&word.value)).collect(),
                    None => self.variable("@").to_vec(),
                };
                let passes = values.into_iter().map(|value| {
                    self.set(&clause.variable_name, value);
                    self.list(&clause.body.list, input)
                });
                passes.collect()
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns
                    .chain([&clause.value])
                    .for_each(|word| drop(self.expand_whole(&word.value)));
                let bodies = clause.cases.iter().filter_map(|case| case.cmd.as_ref());
                bodies.map(|body| self.branch(body, input)).collect()
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten();
                let elses = elses.flat_map(|other| other.condition.iter().chain([&other.body]));
                let output = self.list(&clause.condition, input);
                let bodies = [&clause.then].into_iter().chain(elses);
                output + &bodies.map(|body| self.branch(body, input)).collect::<String>()
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0, input) + &self.branch(&clause.1.list, input)
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, word) => drop(self.expand_whole(&word.value)),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.expand_whole(&left.value);
                self.expand_whole(&right.value);
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand, input: Option<&str>) -> String {
        let (mut argv, mut streams, mut assignments) = (Vec::new(), Streams::default(), Vec::new());
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(assignment),
                _ => self.item(item, &mut argv, &mut streams),
            }
        }
        if let Some(name) = &command.word_or_name {
            argv.extend(self.expand(&name.value));
        }
        let declares = argv.first().is_some_and(|name| {
            matches!(&**name, "export" | "local" | "declare" | "typeset" | "readonly")
        });
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::AssignmentWord(assignment, _) if declares => self.assign(assignment),
                _ => self.item(item, &mut argv, &mut streams),
            }
        }
        let input = streams.input.as_deref().or(input);
        // `A=1 program` sets `A` for that program alone, but `read` must set its own variables.
        if argv.first().is_some_and(|name| name == "read") {
            self.in_subshell(|state| {
                assignments.drain(..).for_each(|assignment| state.assign(assignment))
            });
        }
        let run = |state: &mut Self| {
            assignments.iter().for_each(|assignment| state.assign(assignment));
            match input {
                // `$(<file)`
                Some(text) if argv.is_empty() => text.into(),
                _ => state.call(&argv, input),
            }
        };
        let is_temporary = !assignments.is_empty() && !argv.is_empty();
        let output = if is_temporary { self.in_subshell(run) } else { run(self) };
        self.deliver(output, streams)
    }

    fn item(&mut self, item: &Item, argv: &mut Vec<String>, streams: &mut Streams) {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, streams),
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                argv.extend(self.expand(&word.value))
            }
            Item::ProcessSubstitution(ast::ProcessSubstitutionKind::Write, shell) => {
                streams.readers.push(shell.list.clone());
            }
            Item::ProcessSubstitution(_, shell) => {
                let output = self.output_of(&shell.list, None);
                let name = format!("/dev/fd/{}", 63 + self.written.len());
                self.written.insert(name.clone(), output.into());
                argv.push(name);
            }
        }
    }

    pub fn output_of(&mut self, list: &CompoundList, input: Option<&str>) -> String {
        self.nested(|state| state.in_subshell(|state| state.list(list, input)))
    }

    fn assign(&mut self, assignment: &Assignment) {
        let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
            &assignment.name;
        let is_element = matches!(assignment.name, AssignmentName::ArrayElementName(..));
        if let AssignmentName::ArrayElementName(_, index) = &assignment.name {
            self.expand_document(index);
        }
        let keeps_old = assignment.append || is_element;
        let mut values = if keeps_old { self.variable(name).to_vec() } else { Vec::new() };
        self.spend(values.iter().map(|value| value.len() + 20).sum());
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                let start = if is_element { None } else { values.pop() };
                values.push(start.unwrap_or_default() + &self.expand_whole(&word.value));
            }
            AssignmentValue::Array(words) => {
                for (key, word) in words {
                    key.iter().for_each(|key| drop(self.expand_whole(&key.value)));
                    values.extend(self.expand(&word.value));
                }
            }
        }
        self.scope.variables.insert((**name).into(), values.into());
    }
}
