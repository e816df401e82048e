//! Whether something that a search found is worth a place before the prompt. One stray word in
//! common is not enough.

use creel_search::{Answers, Topic};

use crate::request::{is_question, sentences};

/// The share of a prompt that a text must hold.
#[derive(Clone, Copy)]
struct Bar {
    /// If the prompt is about the speaker's own affairs.
    personal: f32,
    /// If it is not, and the text has several of its words, or only one.
    several_words: f32,
    one_word: f32,
}

/// Entries are few and chosen, while some message has almost any word.
const FOR_ENTRY: Bar = Bar { personal: 0.25, several_words: 0.4, one_word: 0.42 };
const FOR_MESSAGE: Bar = Bar { personal: 0.38, several_words: 0.62, one_word: 0.77 };
/// What "my sister" on both sides adds, in multiples of the word's weight.
const OWNED_BONUS: f32 = 1.5;
/// A prompt that weighs more than this is about several things, and less of it need be held.
const ONE_SUBJECT: f32 = 5.0;
/// A long message is judged, and recalled, by its best stretch of about this size.
const STRETCH_BYTES: usize = 400;
const MAX_QUESTIONS: usize = 3;

/// Phrases that make a prompt one about the speaker, unless it only asks how a thing is done.
const OWN_AFFAIRS: &str = " my | our | did i | did we | have i | have we | do i | do we | am i | was i | are we | i said | i told | i mentioned |我的|我们|我说|我在|我对|我是|我住";
const HOW_TO: &str = " how do i | how do we ";
/// The parts of "What do you know about me?" and of "What did I say yesterday?"
const KNOWING: &str =
    " you know | you remember | you recall |你知道|你记得|你还记得|你了解|你记住|了解";
const ABOUT_ME: &str = " about me |我";
const TALKING: &str =
    " say | said | tell | told | talk | discuss | mention | ask | do | happened |说|聊|做";
const SMALL_WORDS: &str = "all already everything far know recall remember talk discuss ask actually 关于 知道 记得 记住 了解 多少 哪些 事情 还 对 些 事 说 聊 做 过";

/// A text in lower case, with a space around each word.
struct Words(String);

impl Words {
    fn of(text: &str) -> Self {
        Self(format!(" {} ", text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ")))
    }

    /// `phrases` are between bars.
    fn have(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.contains(phrase))
    }
}

pub struct Prompt<'a> {
    pub text: &'a str,
    pub asker: &'a str,
    pub conversation: &'a str,
    /// The whole, and each question in it.
    topics: Vec<Topic>,
    words: Words,
    is_personal: bool,
}

impl<'a> Prompt<'a> {
    pub fn new(text: &'a str, asker: &'a str, conversation: &'a str) -> Self {
        let words = Words::of(text);
        let is_personal =
            words.have(OWN_AFFAIRS) && (!words.have(HOW_TO) || words.have(" my | our "));
        Self { text, asker, conversation, topics: topics_of(text, is_personal), words, is_personal }
    }

    /// "What do you know about me?"
    pub fn asks_for_everything(text: &str) -> bool {
        let words = Words::of(text);
        words.have(KNOWING)
            && (words.have(ABOUT_ME) || words.0.starts_with(" what "))
            && names_nothing(text)
    }

    pub fn concerns_entry(&self, text: &str) -> bool {
        self.topics.iter().any(|topic| self.margin(topic, text, self.is_personal, FOR_ENTRY) >= 0.0)
    }

    /// A judge of the messages that a search of the history gave. It is told whether a message is of
    /// a time that the prompt names, and returns the stretch that bears on the prompt.
    pub fn judge_of_messages(
        &self,
        answers: &Answers,
    ) -> impl for<'t> Fn(&'t str, bool) -> Option<&'t str> {
        let is_personal = self.is_personal || answers.names_author;
        let topics =
            [&answers.subject, &answers.undated_subject].map(|it| topics_of(it, is_personal));
        // "What did I say yesterday?"
        let asks_for_the_time =
            self.words.have(TALKING) && is_personal && names_nothing(&answers.undated_subject);
        // A question about one of its authors is for the history, and ranking knows best.
        let asks_about_author = answers.names_author && is_question(self.text);
        move |text, is_of_the_time| {
            if is_of_the_time && asks_for_the_time || asks_about_author && text != self.text {
                return stretches(text).next();
            }
            // An earlier question tells nothing of its answer, though it may let a fact slip.
            let tells_more = || {
                let shared = Topic::of(text).overlap(self.text);
                is_personal && shared.total - shared.weight >= 1.0
            };
            if text == self.text || sentences(text).all(is_question) && !tells_more() {
                return None;
            }
            let margin = |stretch: &str| {
                let topics = topics[usize::from(is_of_the_time)].iter();
                topics
                    .map(|topic| self.margin(topic, stretch, is_personal, FOR_MESSAGE))
                    .fold(-1.0, f32::max)
            };
            let best =
                stretches(text).map(|it| (margin(it), it)).max_by(|a, b| a.0.total_cmp(&b.0));
            best.filter(|it| it.0 >= 0.0).map(|it| it.1)
        }
    }

    /// By how much a text clears the bar. Everyday words count alone only if they are the whole question.
    fn margin(&self, topic: &Topic, text: &str, is_personal: bool, bar: Bar) -> f32 {
        let overlap = topic.overlap(text);
        if overlap.share() > 0.99 && (is_personal || overlap.words > 1 && is_question(self.text)) {
            return 1.0;
        }
        let [weight, total] =
            [overlap.weight, overlap.total].map(|it| it + OWNED_BONUS * overlap.owned);
        // A related word, as "cat" is for "pet", is worth about half.
        let least = if is_personal { 0.5 } else { 0.9 };
        if weight < least || overlap.heaviest < 0.45 && overlap.words < 3 {
            return -1.0;
        }
        let bar = match (is_personal, overlap.words) {
            (true, _) => bar.personal,
            (false, 2..) => bar.several_words,
            (false, _) => bar.one_word,
        };
        weight / total.min((ONE_SUBJECT * total).sqrt()) - bar
    }
}

fn topics_of(text: &str, is_personal: bool) -> Vec<Topic> {
    let parts = text.lines().flat_map(sentences);
    let questions: Vec<_> =
        parts.filter(|it| is_question(it) && it.trim() != text.trim()).collect();
    let questions = questions.into_iter().rev().take(MAX_QUESTIONS).map(Topic::of);
    // "How are you?" and "Any ideas?" ask about nothing.
    let all = [Topic::of(text)].into_iter().chain(questions.filter(Topic::has_subject));
    all.map(|topic| if is_personal && is_question(text) { topic.widened() } else { topic })
        .collect()
}

/// Whether a text has no words but those of knowing and telling.
fn names_nothing(text: &str) -> bool {
    let rest = SMALL_WORDS
        .split(' ')
        .filter(|it| !it.is_ascii())
        .fold(text.to_lowercase(), |text, word| text.replace(word, " "));
    let mut words: Vec<_> = rest.split(|c: char| !c.is_alphanumeric()).collect();
    words.retain(|word| !SMALL_WORDS.split(' ').any(|it| it == *word));
    Topic::of(&words.join(" ")).is_empty()
}

/// The text in runs of whole sentences and lines.
fn stretches(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = 0;
        for sentence in text.split_inclusive('\n').flat_map(sentences) {
            end += sentence.len();
            if end >= STRETCH_BYTES {
                break;
            }
        }
        let stretch;
        (stretch, text) = text.split_at(text.floor_char_boundary(end.min(2 * STRETCH_BYTES)));
        (!stretch.is_empty()).then_some(stretch)
    })
}
