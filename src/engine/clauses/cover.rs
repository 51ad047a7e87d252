//! The cheapest choice of tests that no row of a table passes together.
//!
//! A row that passes the choice so far gives a *need*: the tests that it fails, one of which must be
//! chosen. The cheapest choice that meets the known needs is tried next, so few rows are looked at.

use smallvec::SmallVec;

/// The most needs and partial choices that the exact search looks at. A greedy one goes on from there.
const MOST_NEEDS: usize = u32::BITS as usize;
const EXACT_WORK: usize = 3_000;
/// How many words of surviving rows are compared, to find a row that fails few tests.
const NEAR_WORDS: usize = 64;

pub type Choice = SmallVec<[usize; 8]>;

pub struct Cover<'a> {
    rows: usize,
    /// For each test, the rows that pass it, and its cost.
    tests: &'a [(&'a [u64], u32)],
    /// The shortest first. Each lists the cheapest test first.
    needs: Vec<Vec<usize>>,
    /// For each test, the needs that it meets.
    meets: Vec<u32>,
    banned: Vec<bool>,
    work: usize,
}

impl<'a> Cover<'a> {
    /// Up to `longest` tests that cost less than `limit` together, and their cost.
    pub fn cheapest(rows: usize, tests: &'a [(&'a [u64], u32)], longest: usize, limit: u32) -> Option<(Choice, u32)> {
        let mut cover =
            Cover { rows, tests, needs: Vec::new(), meets: Vec::new(), banned: vec![false; tests.len()], work: 0 };
        let (mut choice, mut least) = (Choice::new(), 0);
        while let Some(need) = cover.need(&choice) {
            if need.is_empty() {
                return None;
            } else if cover.needs.len() == MOST_NEEDS || cover.work > EXACT_WORK {
                choice = cover.greedy(choice)?;
                break;
            }
            cover.add(need);
            let (open, mut best) = (u32::MAX >> (MOST_NEEDS - cover.needs.len()), (None, limit));
            cover.extend(&mut Choice::new(), (0, least), open, longest, &mut best);
            if cover.work <= EXACT_WORK {
                (choice, least) = (best.0?, best.1);
            }
        }
        let cost = choice.iter().map(|&test| tests[test].1).sum();
        (cost < limit && choice.len() <= longest).then_some((choice, cost))
    }

    /// The words of the rows that pass the chosen tests, the latest first.
    fn survivors(&self, choice: &[usize]) -> impl Iterator<Item = (usize, u64)> {
        let columns: SmallVec<[&[u64]; 8]> = choice.iter().map(|&test| self.tests[test].0).collect();
        let all = |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(self.rows);
        let passing = move |word| (word, columns.iter().fold(all(word), |rows, column| rows & column[word]));
        (0..self.rows.div_ceil(64)).rev().map(passing).filter(|&(_, rows)| rows != 0)
    }

    /// The tests that some surviving row fails, where that row fails few.
    fn need(&self, choice: &[usize]) -> Option<Vec<usize>> {
        let mut rows: Vec<_> = self.survivors(choice).take(NEAR_WORDS).collect();
        rows.first()?;
        let mut need = Vec::new();
        for (test, (column, _)) in self.tests.iter().enumerate() {
            if rows.iter().all(|&(word, rows)| rows & column[word] == 0) {
                need.push(test);
            } else {
                rows.retain_mut(|(word, rows)| {
                    *rows &= column[*word];
                    *rows != 0
                });
            }
        }
        need.sort_by_key(|&test| self.tests[test].1);
        Some(need)
    }

    fn add(&mut self, need: Vec<usize>) {
        let at = self.needs.partition_point(|other| other.len() <= need.len());
        self.meets.resize(self.tests.len(), 0);
        let below = (1 << at) - 1;
        self.meets.iter_mut().for_each(|meets| *meets = *meets & below | (*meets & !below) << 1);
        need.iter().for_each(|&test| self.meets[test] |= 1 << at);
        self.needs.insert(at, need);
    }

    /// Looks for a choice that meets the `open` needs too, and is cheaper than the best. None is cheaper than `least`.
    fn extend(
        &mut self,
        choice: &mut Choice,
        (cost, least): (u32, u32),
        open: u32,
        longest: usize,
        best: &mut (Option<Choice>, u32),
    ) {
        self.work += 1;
        if open == 0 {
            *best = (Some(choice.clone()), cost);
            return;
        } else if self.work > EXACT_WORK {
            return;
        }
        let (need, mut tried) = (open.trailing_zeros() as usize, Choice::new());
        for at in 0..self.needs[need].len() {
            let test = self.needs[need][at];
            let (cost, open) = (cost + self.tests[test].1, open & !self.meets[test]);
            if cost >= best.1 || best.1 <= least {
                break;
            }
            let next = self.needs.get(open.trailing_zeros() as usize).map_or(0, |need| self.tests[need[0]].1);
            if !self.banned[test] && cost + next < best.1 && (open == 0 || choice.len() + 1 < longest) {
                choice.push(test);
                self.extend(choice, (cost, least), open, longest, best);
                choice.pop();
                self.banned[test] = true;
                tried.push(test);
            }
        }
        tried.into_iter().for_each(|test| self.banned[test] = false);
    }

    /// Adds tests until no row passes, and then drops those that it can.
    fn greedy(&self, mut choice: Choice) -> Option<Choice> {
        while let Some(need) = self.need(&choice) {
            choice.push(*need.first()?);
        }
        for at in (0..choice.len()).rev() {
            let test = choice.remove(at);
            if self.survivors(&choice).next().is_some() {
                choice.insert(at, test);
            }
        }
        Some(choice)
    }
}
