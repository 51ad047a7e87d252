//! Edits of a text, mostly by whole words and lines so that many mutants get past the parser.

use fastrand::Rng;

const NUMBERS: &str = "0 1 2 -1 63 64 255 256 65536 4194304 2147483648 4294967296 1000000000000 9223372036854775807 \
    18446744073709551615 170141183460469231731687303715884105727 999999999999999999999999999999999999999999";
const ODD: [&str; 16] =
    ["\0", "\r", "\u{feff}", "\u{fffd}", "é", "∀", "\"", "\\", "/*", "(*", "#", "(", ")", "{", "}", "\n"];

#[derive(PartialEq)]
enum Class {
    Word,
    Number,
    Space,
    Sign,
}

fn class(text: &str) -> Class {
    match text.chars().next() {
        Some('0'..='9') => Class::Number,
        Some(first) if first.is_alphabetic() || first == '_' => Class::Word,
        Some(first) if !first.is_whitespace() => Class::Sign,
        _ => Class::Space,
    }
}

fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let families: [fn(char) -> bool; 3] =
            [|c| c.is_alphanumeric() || c == '_', char::is_whitespace, |c| "<>=!&|+-:.".contains(c)];
        let length = match families.into_iter().find(|family| family(first)) {
            Some(family) => rest.find(|c| !family(c)).unwrap_or(rest.len()),
            None => first.len_utf8(),
        };
        pieces.push(&rest[..length]);
        rest = &rest[length..];
    }
    pieces
}

/// One to three edits of `base`, which may take text from `donor`.
pub fn mutant(base: &str, donor: &str, random: &mut Rng) -> String {
    let mut text = base.to_string();
    for _ in 0..random.usize(..5).saturating_sub(1).max(1) {
        let donor = if random.u8(..4) == 0 { donor } else { &text };
        text = if random.u8(..4) == 0 {
            splice(text.split_inclusive('\n').collect(), &donor.split_inclusive('\n').collect::<Vec<_>>(), random)
        } else {
            edit(pieces(&text), &pieces(donor), random)
        };
    }
    text
}

/// Removes, repeats or brings in a run of parts.
fn splice<'a>(mut parts: Vec<&'a str>, donor: &[&'a str], random: &mut Rng) -> String {
    let mut run = |length: usize| {
        let start = random.usize(..=length);
        start..(start + random.usize(1..6)).min(length)
    };
    let (here, there) = (run(parts.len()), run(donor.len()));
    let new = match random.u8(..20) {
        0 => parts[here.clone()].repeat(random.usize(2..1_500)),
        1..6 => Vec::new(),
        6..12 => donor[there].to_vec(),
        _ => [&donor[there], &parts[here.clone()]].concat(),
    };
    parts.splice(here, new);
    parts.concat()
}

fn edit<'a>(mut parts: Vec<&'a str>, donor: &[&'a str], random: &mut Rng) -> String {
    let mut position = |wanted: fn(Class) -> bool| {
        random.choice((0..parts.len()).filter(|&at| wanted(class(parts[at]))).collect::<Vec<_>>())
    };
    let (Some(at), number) = (position(|class| class != Class::Space), position(|class| class == Class::Number)) else {
        return donor.concat();
    };
    match random.u8(..20) {
        0 => parts.truncate(at),
        1 => parts.insert(at, ODD[random.usize(..ODD.len())]),
        2..5 => parts[number.unwrap_or(at)] = random.choice(NUMBERS.split(' ').collect::<Vec<_>>()).unwrap(),
        5..10 => return splice(parts, donor, random),
        _ => {
            let alike: Vec<&str> = donor.iter().copied().filter(|part| class(part) == class(parts[at])).collect();
            parts[at] = random.choice(alike).unwrap_or_default();
        }
    }
    parts.concat()
}
