//! What is particular to English words.

use rust_stemmers::{Algorithm, Stemmer};

/// Whether a lower-case word says nothing about a text's subject.
#[rustfmt::skip]
pub fn is_function_word(word: &str) -> bool {
    matches!(
        word,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "anything" | "are" | "as" | "at"
            | "be" | "been" | "being" | "but" | "by" | "can" | "could" | "did" | "do" | "does"
            | "doing" | "for" | "from" | "had" | "has" | "have" | "having" | "he" | "her" | "here"
            | "hers" | "him" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its"
            | "just" | "me" | "might" | "my" | "of" | "on" | "or" | "our" | "ours" | "please"
            | "shall" | "she" | "should" | "so" | "some" | "something" | "such" | "than" | "that"
            | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "this" | "those"
            | "to" | "us" | "very" | "was" | "we" | "were" | "what" | "when" | "where" | "which"
            | "who" | "whom" | "whose" | "why" | "will" | "with" | "would" | "you" | "your"
    )
}

/// Whether a stem tends to frame a question rather than name its subject. Such a word is rare in
/// statements, so its rarity overstates its worth.
#[rustfmt::skip]
pub fn frames_questions(stem: &str) -> bool {
    matches!(
        stem,
        "again" | "describ" | "explain" | "happen" | "kind" | "know" | "mani" | "mention" | "much"
            | "often" | "remind" | "rememb" | "say" | "sort" | "tell" | "thing" | "type"
    )
}

/// The stem of a lower-case word.
pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(regular(word)).into_owned()
}

/// The base of a form that no suffix rule reaches.
#[rustfmt::skip]
fn regular(word: &str) -> &str {
    match word {
        "ate" | "eaten" => "eat", "became" => "become", "began" | "begun" => "begin",
        "bent" => "bend", "blew" | "blown" => "blow", "bought" => "buy", "brought" => "bring",
        "broke" | "broken" => "break", "built" => "build", "burnt" => "burn", "came" => "come",
        "caught" => "catch", "chose" | "chosen" => "choose", "dealt" => "deal",
        "drank" | "drunk" => "drink", "drew" | "drawn" => "draw", "drove" | "driven" => "drive",
        "fed" => "feed", "fell" | "fallen" => "fall", "felt" => "feel", "flew" | "flown" => "fly",
        "forgot" | "forgotten" => "forget", "fought" => "fight", "found" => "find",
        "froze" | "frozen" => "freeze", "gave" | "given" => "give", "got" | "gotten" => "get",
        "grew" | "grown" => "grow", "heard" => "hear", "held" => "hold", "hid" | "hidden" => "hide",
        "hung" => "hang", "kept" => "keep", "knew" | "known" => "know", "learnt" => "learn",
        "lent" => "lend", "lost" => "lose", "made" => "make", "meant" => "mean", "met" => "meet",
        "paid" => "pay", "ran" => "run", "rode" | "ridden" => "ride", "risen" => "rise",
        "said" => "say", "sang" | "sung" => "sing", "sat" => "sit", "saw" | "seen" => "see",
        "sent" => "send", "shot" => "shoot", "shown" => "show", "slept" => "sleep",
        "sold" => "sell", "sought" => "seek", "spent" => "spend", "spoke" | "spoken" => "speak",
        "stole" | "stolen" => "steal", "stood" => "stand", "stuck" => "stick",
        "swam" | "swum" => "swim", "taught" => "teach", "thought" => "think",
        "threw" | "thrown" => "throw", "told" => "tell", "took" | "taken" => "take",
        "understood" => "understand", "went" | "gone" | "goes" => "go", "woke" | "woken" => "wake",
        "won" => "win", "wore" | "worn" => "wear", "wrote" | "written" => "write",

        "analyses" => "analysis", "children" => "child", "criteria" => "criterion",
        "diagnoses" => "diagnosis", "feet" => "foot", "indices" => "index", "knives" => "knife",
        "men" => "man", "mice" => "mouse", "shelves" => "shelf", "teeth" => "tooth",
        "wives" => "wife", "women" => "woman",

        "behaviour" => "behavior", "centre" => "center", "colour" | "colours" => "color",
        "favourite" | "favourites" => "favorite", "grey" => "gray", "licence" => "license",
        "litre" | "litres" => "liter", "metre" | "metres" => "meter", "theatre" => "theater",
        "neighbour" | "neighbours" => "neighbor", "tyre" | "tyres" => "tire",

        "two" => "2", "three" => "3", "four" => "4", "five" => "5", "six" => "6", "seven" => "7",
        "eight" => "8", "nine" => "9", "ten" => "10", "eleven" => "11", "twelve" => "12",
        other => other,
    }
}
