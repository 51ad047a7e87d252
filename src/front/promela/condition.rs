//! The value of an `#if`, once its macros are expanded. As in C, it computes in 64 bits, with or
//! without a sign.

use super::Result;
use super::lexer::{Class, Token};
use crate::front::syntax::deeper;
use crate::source::{Diagnostic, Span};

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 12] = [
    &[","],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Copy)]
struct Number {
    value: i128,
    is_unsigned: bool,
}

impl Number {
    fn new(value: i128, is_unsigned: bool) -> Self {
        Number { value: if is_unsigned { (value as u64).into() } else { (value as i64).into() }, is_unsigned }
    }

    fn truth(holds: bool) -> Self {
        Number::new(holds.into(), false)
    }
}

struct Reader<'t> {
    rest: &'t [Token],
    directive: Span,
}

pub fn holds(tokens: &[Token], directive: Span) -> Result<bool> {
    let mut reader = Reader { rest: tokens, directive };
    let number = reader.expression(0, true, 0)?;
    if reader.rest.is_empty() { Ok(number.value != 0) } else { Err(reader.expected("an operator")) }
}

impl Reader<'_> {
    fn expected(&self, what: &str) -> Diagnostic {
        let span = self.rest.first().map_or(self.directive, |next| next.span);
        Diagnostic::error(span, format!("expected {what} in this condition"))
    }

    fn pass(&mut self, mark: &str) -> Result<()> {
        self.rest.first().filter(|next| next.is(mark)).ok_or_else(|| self.expected(&format!("`{mark}`")))?;
        self.rest = &self.rest[1..];
        Ok(())
    }

    /// Reads operators from one level on. A division by zero is an error only where the value `counts`.
    fn expression(&mut self, lowest: usize, counts: bool, depth: usize) -> Result<Number> {
        let depth = deeper(depth, self.directive)?;
        let mut left = self.operand(counts, depth)?;
        while let [operator, rest @ ..] = self.rest
            && let Some(level) = (lowest..LEVELS.len()).find(|&level| LEVELS[level].contains(&&*operator.text))
        {
            self.rest = rest;
            let is_true = left.value != 0;
            left = if operator.is("?") {
                let first = self.expression(0, counts && is_true, depth)?;
                self.pass(":")?;
                let second = self.expression(level, counts && !is_true, depth)?;
                Number::new(if is_true { first.value } else { second.value }, first.is_unsigned || second.is_unsigned)
            } else {
                let counts = counts && !operator.is(if is_true { "||" } else { "&&" });
                let result = apply(&operator.text, left, self.expression(level + 1, counts, depth)?);
                let result = result.or((!counts).then_some(left));
                result.ok_or_else(|| Diagnostic::error(operator.span, "this condition divides by zero"))?
            };
        }
        Ok(left)
    }

    fn operand(&mut self, counts: bool, depth: usize) -> Result<Number> {
        let missing = self.expected("a value");
        let Some(token) = self.rest.split_off_first() else { return Err(missing) };
        match (token.class, &*token.text) {
            (Class::Word, _) => Ok(Number::truth(false)),
            (Class::Number, text) => literal(text).ok_or_else(|| Diagnostic::error(token.span, "this is not a number")),
            (_, "(") => self.expression(0, counts, depth).and_then(|inner| self.pass(")").map(|()| inner)),
            (_, sign @ ("!" | "-" | "~" | "+")) => {
                let Number { value, is_unsigned } = self.expression(LEVELS.len(), counts, depth)?;
                Ok(match sign {
                    "!" => Number::truth(value == 0),
                    "-" => Number::new(-value, is_unsigned),
                    "~" => Number::new(!value, is_unsigned),
                    _ => Number::new(value, is_unsigned),
                })
            }
            _ => Err(missing),
        }
    }
}

/// `None` for a division by zero.
fn apply(operator: &str, left: Number, right: Number) -> Option<Number> {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let [a, b] = [left, right].map(|number| Number::new(number.value, is_unsigned).value);
    let (truth, number) = (Number::truth, |value| Number::new(value, is_unsigned));
    Some(match operator {
        "," => right,
        "||" => truth(a != 0 || b != 0),
        "&&" => truth(a != 0 && b != 0),
        "==" => truth(a == b),
        "!=" => truth(a != b),
        "<" => truth(a < b),
        "<=" => truth(a <= b),
        ">" => truth(a > b),
        ">=" => truth(a >= b),
        "|" => number(a | b),
        "^" => number(a ^ b),
        "&" => number(a & b),
        "+" => number(a + b),
        "-" => number(a - b),
        "*" => number(a.wrapping_mul(b)),
        "/" => number(a.checked_div(b)?),
        "%" => number(a.checked_rem(b)?),
        _ => {
            let (count, goes_left) = (right.value.abs().min(64), (operator == "<<") == (right.value >= 0));
            Number::new(if goes_left { left.value << count } else { left.value >> count }, left.is_unsigned)
        }
    })
}

fn literal(text: &str) -> Option<Number> {
    if let Some(quoted) = text.strip_prefix('\'') {
        return character(quoted.strip_suffix('\'')?).map(|code| Number::new((code as i8).into(), false));
    }
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (start, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (2, 16),
        [b'0', b'b', ..] => (2, 2),
        [b'0', ..] => (0, 8),
        _ => (0, 10),
    };
    let value = u64::from_str_radix(&digits[start..], radix).ok()?;
    Some(Number::new(value.into(), text.contains('u') || i64::try_from(value).is_err()))
}

fn character(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&text[1..], 8).ok(),
        [b'\\', letter] => Some((7..).zip(b"abtnvfr").find(|pair| pair.1 == letter).map_or(*letter, |pair| pair.0)),
        [plain] => Some(*plain),
        _ => None,
    }
}
