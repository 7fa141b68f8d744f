//! The model is the story itself: each turn's fate says which receipts it must leave, whatever happens around it.

use std::collections::{HashMap, VecDeque};

use barbless_channel::{Commitment, Side};
use barbless_store::{Half, Store, Turn};
use jiff::SignedDuration;
use proptest::prelude::*;

use crate::{TTL, receipts, scratch_home, seeded, turn};

/// What an agent's events give to go by.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Ids,
    Order,
    OrderWithoutInterrupts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Answered { segments: u32 },
    Refused,
    Interrupted,
    AnswerLost,
    PromptLost,
}

#[derive(Clone, Copy, Debug)]
struct Story {
    fate: Fate,
    /// Its prompt and its first answer are each delivered twice, where ids allow telling.
    doubled: bool,
    /// Its prompt is sent before the turn before it has ended.
    queued: bool,
}

/// Prompt, answer, pairing and segment.
type Pair = (Option<String>, Option<String>, &'static str, u32);

#[derive(Default)]
struct Script {
    texts: HashMap<[u8; 32], String>,
    expected: Vec<Pair>,
}

impl Script {
    fn commit(&mut self, side: Side, text: &str) -> Commitment {
        let commitment = Commitment::new(side, text);
        self.texts.insert(commitment.digest, text.to_owned());
        commitment
    }

    fn session(&mut self, name: &str, dialect: Dialect, stories: &[Story]) -> VecDeque<Turn> {
        let (mut events, mut last_prompt_end) = (Vec::new(), 0);
        for (number, story) in stories.iter().enumerate() {
            let id = (dialect == Dialect::Ids).then(|| format!("turn-{number}"));
            let (prompt, answer) =
                (format!("{name} asks {number}"), |segment| format!("{name} says {number}.{segment}"));
            let deliveries = if story.doubled && dialect == Dialect::Ids { 2 } else { 1 };
            let fate = match (dialect, story.fate) {
                // By order alone, nobody could tell which answer was lost.
                (Dialect::Order, Fate::AnswerLost) => Fate::Interrupted,
                (Dialect::OrderWithoutInterrupts, Fate::Interrupted) => Fate::AnswerLost,
                (Dialect::OrderWithoutInterrupts, Fate::PromptLost) => Fate::Refused,
                (_, fate) => fate,
            };
            let after_lost_prompt = number > 0 && stories[number - 1].fate == Fate::PromptLost;
            let may_queue = dialect == Dialect::Ids || dialect == Dialect::Order && !after_lost_prompt;
            let at = if story.queued && may_queue { last_prompt_end } else { events.len() };
            let prompts = match fate {
                Fate::PromptLost => 0,
                Fate::Refused => 1,
                _ => deliveries,
            };
            for delivery in 0..prompts {
                let half = match (fate, dialect) {
                    (Fate::Refused, _) => Half::RefusedPrompt,
                    (_, Dialect::OrderWithoutInterrupts) => Half::NextPrompt,
                    _ => Half::Prompt,
                };
                events.insert(at + delivery, turn(name, id.clone(), half(self.commit(Side::Prompt, &prompt)), &prompt));
            }
            last_prompt_end = if prompts > 0 { at + prompts } else { events.len() + 1 };

            let answers: Vec<_> = match fate {
                Fate::Answered { segments } => std::iter::repeat_n(0, deliveries).chain(1..segments).collect(),
                Fate::PromptLost => vec![0],
                _ => Vec::new(),
            };
            for segment in answers {
                let committed = Some(self.commit(Side::Answer, &answer(segment)));
                let half = if segment > 0 && dialect == Dialect::OrderWithoutInterrupts {
                    events.push(turn(name, None, Half::NextPrompt(self.commit(Side::Prompt, "Go on.")), "Go on."));
                    Half::Retried(committed)
                } else {
                    Half::Answer { answer: committed, continued: segment > 0 }
                };
                events.push(turn(name, id.clone(), half, &answer(segment)));
            }
            events.extend((fate == Fate::Interrupted).then(|| turn(name, id.clone(), Half::Interrupted, "")));

            let pairing = if dialect == Dialect::Ids { "id" } else { "fifo" };
            match fate {
                Fate::Answered { segments } => self.expected.extend(
                    (0..segments).map(|segment| (Some(prompt.clone()), Some(answer(segment)), pairing, segment)),
                ),
                Fate::PromptLost => self.expected.push((None, Some(answer(0)), "unpaired", 0)),
                _ => self.expected.push((Some(prompt), None, "unpaired", 0)),
            }
        }
        events.into()
    }

    fn pairs(&self, store: &Store) -> Vec<Pair> {
        let text = |commitment: Option<[u8; 32]>| commitment.map(|digest| self.texts[&digest].clone());
        let pair = |one: barbless_store::Receipt| {
            (text(one.prompt_commitment), text(one.answer_commitment), one.pairing.name(), one.segment)
        };
        receipts(store).into_iter().map(pair).collect()
    }
}

fn sessions() -> impl Strategy<Value = Vec<(Dialect, Vec<Story>)>> {
    let fate = prop_oneof![
        4 => (1..4u32).prop_map(|segments| Fate::Answered { segments }),
        4 => prop::sample::select(vec![Fate::Refused, Fate::Interrupted, Fate::AnswerLost, Fate::PromptLost]),
    ];
    let story =
        (fate, any::<bool>(), any::<bool>()).prop_map(|(fate, doubled, queued)| Story { fate, doubled, queued });
    let dialect = prop::sample::select(vec![Dialect::Ids, Dialect::Order, Dialect::OrderWithoutInterrupts]);
    prop::collection::vec((dialect, prop::collection::vec(story, 1..7)), 1..5)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn interleaved_sessions_give_the_pairs_of_their_stories(
        sessions in sessions(),
        schedule in prop::collection::vec((0..60usize, prop::bool::weighted(0.08)), 160),
    ) {
        let (home, mut script) = (scratch_home(), Script::default());
        let mut store = Store::open(home.path()).unwrap();
        let custody = store.custody().unwrap();
        let mut queues: Vec<_> = (sessions.iter().enumerate())
            .map(|(number, (dialect, stories))| script.session(&format!("s{number}"), *dialect, stories))
            .collect();
        for (pick, restarts) in schedule.into_iter().cycle() {
            queues.retain(|queue| !queue.is_empty());
            let Some(pick) = pick.checked_rem(queues.len()) else { break };
            if restarts {
                drop(store);
                store = Store::open(home.path()).unwrap();
            }
            store.record(&custody, &[queues[pick].pop_front().unwrap()]).unwrap();
        }
        store.settle(-TTL).unwrap();

        let mut pairs = script.pairs(&store);
        pairs.sort();
        script.expected.sort();
        prop_assert_eq!(pairs, script.expected);
        prop_assert_eq!(store.verify().unwrap().problem, None);
    }
}

/// The pairs of prompts (`?text`) and answers (`!text`) in one turn's id, each so many hours after the start.
fn pairs_of(events: &[(i64, &str)]) -> Vec<String> {
    let (home, mut script) = (scratch_home(), Script::default());
    let store = Store::open(home.path()).unwrap();
    for (hours, text) in events {
        let half = match text.starts_with('?') {
            true => Half::Prompt(script.commit(Side::Prompt, text)),
            false => Half::Answer { answer: Some(script.commit(Side::Answer, text)), continued: false },
        };
        let mut turn = turn("s", Some("one".into()), half, text);
        turn.time += SignedDuration::from_hours(*hours);
        store.record(&store.custody().unwrap(), &[turn]).unwrap();
    }
    let describe = |(prompt, answer, pairing, _): Pair| {
        format!("{}{} {pairing}", prompt.unwrap_or_default(), answer.unwrap_or_default())
    };
    script.pairs(&store).into_iter().map(describe).collect()
}

#[test]
fn a_prompt_waits_for_a_day() {
    assert_eq!(pairs_of(&[(0, "?a"), (23, "!b")]), ["?a!b id"]);
    assert_eq!(pairs_of(&[(0, "?a"), (25, "!b")]), ["?a unpaired", "!b unpaired"]);
}

#[test]
fn a_prompt_that_is_added_to_a_turn_shares_its_answer() {
    assert_eq!(pairs_of(&[(0, "?a"), (0, "?b"), (0, "!c")]), ["?a!c id", "?b!c id"]);
}
