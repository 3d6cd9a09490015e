//! Translates the regular expressions on which Joni, RE2J and the `regex` crates agree.
//!
//! The three parsers read some patterns differently, such as `a++`, `[a&&b]` and `\<`. A pattern is
//! therefore parsed here with a strict grammar, and written in a form that has only one reading.

use std::fmt::Write;

/// The maximum bound of a counted repetition, which is also the limit of RE2J.
const MAX_REPETITION_COUNT: u32 = 1000;

/// A pattern in the syntax of `regex-syntax`, and the features that restrict the rows it can decide.
#[derive(Default)]
pub(super) struct Translation {
    pub(super) pattern: String,
    /// Joni folds some non-ASCII characters to ASCII sequences.
    pub(super) ignores_case: bool,
    /// `\d`, `\w` and `\s` cover Unicode in Joni, and only ASCII in RE2J.
    pub(super) has_unicode_classes: bool,
    /// `\b` and `\B` differ in the same way.
    pub(super) has_word_boundary: bool,
    /// `\s` matches a vertical tab only in Joni.
    pub(super) has_space_class: bool,
    /// `$` matches before a final newline only in Joni, which can also miss a match before `$` or `\z`
    /// in non-ASCII text.
    pub(super) has_end_anchor: bool,
}

struct Translator<'a> {
    remaining: &'a str,
    output: Translation,
}

/// Returns `None` if `pattern` is outside the common subset.
pub(super) fn translate_pattern(pattern: &str) -> Option<Translation> {
    let mut translator = Translator { remaining: pattern, output: Translation::default() };
    if let Some(flags) = translator.consume_any(&["(?i)", "(?s)", "(?is)", "(?si)"]) {
        translator.output.pattern += flags;
        translator.output.ignores_case = flags.contains('i');
    }
    while let Some(character) = translator.consume_character() {
        if translator.translate_token(character)? {
            translator.translate_quantifier()?;
        }
    }
    (pattern.is_ascii() || !translator.output.ignores_case).then_some(translator.output)
}

impl Translator<'_> {
    fn consume_character(&mut self) -> Option<char> {
        let character = self.remaining.chars().next()?;
        self.remaining = &self.remaining[character.len_utf8()..];
        Some(character)
    }

    fn consume_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        let token = tokens.iter().find(|token| self.remaining.starts_with(**token))?;
        self.remaining = &self.remaining[token.len()..];
        Some(token)
    }

    /// Translates the token that starts with `character`, and returns whether a quantifier may follow it.
    fn translate_token(&mut self, character: char) -> Option<bool> {
        match character {
            '*' | '+' | '?' | '{' => return None,
            '.' | ')' => self.output.pattern.push(character),
            '^' | '$' | '|' | '(' => {
                self.output.has_end_anchor |= character == '$';
                self.output.pattern.push(character);
                if character == '('
                    && let Some(flags) = self.consume_any(&["?:", "?i:"])
                {
                    self.output.pattern += flags;
                    self.output.ignores_case |= flags.contains('i');
                }
                return Some(false);
            }
            '[' => self.translate_class()?,
            '\\' if let Some(anchor) = self.consume_any(&["b", "B", "A", "z"]) => {
                self.output.has_word_boundary |= anchor.eq_ignore_ascii_case("b");
                self.output.has_end_anchor |= anchor == "z";
                write!(self.output.pattern, r"(?-u:\{anchor})").ok()?;
                return Some(false);
            }
            '\\' if let Some(name) = self.consume_any(&["d", "D", "w", "W", "s", "S"]) => {
                self.write_named_class(name);
            }
            _ => {
                let literal = self.parse_literal(character)?;
                self.write_literal(literal)?;
            }
        }
        Some(true)
    }

    fn translate_quantifier(&mut self) -> Option<()> {
        match self.consume_any(&["*", "+", "?", "{"]) {
            None => return Some(()),
            Some("{") => {
                let (bounds, remaining) = self.remaining.split_once('}')?;
                let (min, max) = bounds.split_once(',').unwrap_or((bounds, bounds));
                let parse_count = |digits: &str| {
                    let count = digits.parse::<u32>().ok()?;
                    (count <= MAX_REPETITION_COUNT && count.to_string() == digits).then_some(count)
                };
                let (min, max) =
                    (parse_count(min)?, if max.is_empty() { u32::MAX } else { parse_count(max)? });
                // Joni can read `{n}?` as an optional repetition.
                if max == 0 || min > max || min == max && remaining.starts_with('?') {
                    return None;
                }
                write!(self.output.pattern, "{{{bounds}}}").ok()?;
                self.remaining = remaining;
            }
            Some(quantifier) => self.output.pattern += quantifier,
        }
        let laziness = self.consume_any(&["?"]);
        self.output.pattern.extend(laziness);
        Some(())
    }

    fn translate_class(&mut self) -> Option<()> {
        let is_negated = self.consume_any(&["^"]).is_some();
        self.output.pattern += if is_negated { "[^" } else { "[" };
        let mut is_first = true;
        while is_first || self.consume_any(&["]"]).is_none() {
            let is_last = self.remaining.get(1..).is_some_and(|rest| rest.starts_with(']'));
            match self.consume_character()? {
                '-' if is_last || is_first && !self.remaining.starts_with('-') => self.write_literal('-')?,
                '\\' if let Some(name) = self.consume_any(&["d", "w", "s"]) => self.write_named_class(name),
                '\\' if !is_negated
                    && !self.output.ignores_case
                    && let Some(name) = self.consume_any(&["D", "W", "S"]) =>
                {
                    self.write_named_class(name);
                }
                character => {
                    let first = self.parse_class_literal(character)?;
                    self.write_literal(first)?;
                    if !self.remaining.starts_with("-]") && self.consume_any(&["-"]).is_some() {
                        let character = self.consume_character()?;
                        let last = self.parse_class_literal(character)?;
                        self.output.pattern.push('-');
                        self.write_literal(last)?;
                    }
                }
            }
            is_first = false;
        }
        self.output.pattern.push(']');
        Some(())
    }

    fn parse_class_literal(&mut self, character: char) -> Option<char> {
        match character {
            '[' | ']' | '-' => None,
            '&' if self.remaining.starts_with('&') => None,
            _ => self.parse_literal(character),
        }
    }

    /// Returns the character that the literal or the escape sequence at `character` represents.
    fn parse_literal(&mut self, character: char) -> Option<char> {
        if character != '\\' {
            return Some(character);
        }
        match self.consume_character()? {
            't' => Some('\t'),
            'n' => Some('\n'),
            'r' => Some('\r'),
            'f' => Some('\x0c'),
            escaped => (escaped.is_ascii_punctuation() || escaped == ' ').then_some(escaped),
        }
    }

    fn write_literal(&mut self, literal: char) -> Option<()> {
        write!(self.output.pattern, r"\x{{{:x}}}", u32::from(literal)).ok()
    }

    /// Writes the ASCII members of the class with the escape letter `name`.
    fn write_named_class(&mut self, name: &str) {
        self.output.has_unicode_classes = true;
        self.output.has_space_class |= name.eq_ignore_ascii_case("s");
        self.output.pattern += match name {
            "d" => "[0-9]",
            "D" => "[^0-9]",
            "w" => "[0-9A-Za-z_]",
            "W" => "[^0-9A-Za-z_]",
            "s" => r"[\t\n\f\r ]",
            _ => r"[^\t\n\f\r ]",
        };
    }
}
