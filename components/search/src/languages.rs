//! Inflected forms in languages besides English. A stored text is too short to tell its language,
//! so it keeps its words whole, and the query looks for all that have its words' stems.

use rust_stemmers::{Algorithm, Stemmer};

use crate::terms::fold;

/// A shorter stem begins too many other words.
const MIN_STEM_CHARS: usize = 3;
const ARABIC_ARTICLE: &str = "ال";

pub struct Language {
    algorithm: Algorithm,
    /// Its script, where it is the only one here that has it.
    script: Option<(char, char)>,
    /// Letters that hint at it.
    letters: &'static str,
    function_words: &'static str,
}

const fn latin(algorithm: Algorithm, letters: &'static str, words: &'static str) -> Language {
    Language { algorithm, script: None, letters, function_words: words }
}

const fn scripted(algorithm: Algorithm, script: (char, char), words: &'static str) -> Language {
    Language { algorithm, script: Some(script), letters: "", function_words: words }
}

#[rustfmt::skip]
static LANGUAGES: [Language; 17] = [
    scripted(Algorithm::Russian, ('а', 'ё'), "а бы был была были было в во вы где да для его ее её если же за и из или их к как какая какие какой когда кто ли меня мне мои мой моя моё мы на о об он она они от по с со так то ты у что это я"),
    scripted(Algorithm::Greek, ('ά', 'ώ'), "από για είναι η θα και με μου να ο οι ποιος πού πότε σε στη στην στο τα τη την της τι το τον του των"),
    scripted(Algorithm::Arabic, ('ء', 'ي'), "أنا أين إلى الذي على عن في كيف ما ماذا متى من هذا هل هو هي"),
    scripted(Algorithm::Tamil, ('\u{b85}', '\u{bb9}'), "அது இது எங்கே என் என்ன ஒரு நான் யார்"),
    latin(Algorithm::Spanish, "ñ¿¡", "al como con cuando cuál cuándo cómo de del dónde el en es está están fue la las los mi mis para por que quién qué se son su un una y yo"),
    latin(Algorithm::French, "çèêœù", "au avec ce comment dans de des du elle en est et il je la le les ma mes mon nous où pour quand que quel quelle qui sont sur un une vous"),
    latin(Algorithm::German, "ßäöü", "auf das dem den der die ein eine einen für habe haben hat ich im ist mein meine meinen mit sind und von wann was welche wer wie wir wo zu"),
    latin(Algorithm::Portuguese, "ãõç", "com como da das de do dos em está estão eu foi meu meus minha na no o onde os para qual quando que quem são um uma é"),
    latin(Algorithm::Italian, "òì", "che chi come con cosa del della di dove gli ho i il io la le mia miei mio nel per quale quando sono un una è"),
    latin(Algorithm::Dutch, "", "dat de een en heb heeft het hoe ik is met mijn naar op van voor waar wanneer wat welke wie zijn"),
    latin(Algorithm::Swedish, "åäö", "att det en ett för har hur jag med min mina mitt när och på som till vad var vem vilken är"),
    latin(Algorithm::Danish, "æøå", "af det en er et har hvad hvem hvor hvordan hvornår jeg med mig min mine mit og på som til"),
    latin(Algorithm::Norwegian, "æøå", "av det en er et har hva hvem hvor hvordan jeg med meg min mine mitt når og på som til"),
    latin(Algorithm::Finnish, "äö", "että ja kuka mikä milloin minun minä missä miten mitä oli olen on ovat se"),
    latin(Algorithm::Hungarian, "őű", "a az egy hogy hogyan hol ki meg mi mikor mit van vannak volt én és"),
    latin(Algorithm::Romanian, "ășțşţ", "care ce cine cu cum când de din este eu la mea mele meu pe pentru sunt unde în și"),
    latin(Algorithm::Turkish, "ğışçü", "ben benim bir bu hangi ile için kim mi mu mı nasıl ne nedir nerede ve"),
];

impl Language {
    /// The language of a query, unless it is English or gives no sign. `words` are in lower case.
    pub fn of(words: &[&str]) -> Option<&'static Self> {
        let english = words.iter().filter(|it| crate::english::is_function_word(it)).count();
        // No other language is likelier for an ASCII text that has English words throughout.
        if 3 * english >= words.len() && english > 1 && words.iter().all(|it| it.is_ascii()) {
            return None;
        }
        let signs = |language: &Self| words.iter().map(|it| language.signs_in(it)).sum::<usize>();
        let scored = LANGUAGES.iter().rev().map(|language| (signs(language), language));
        scored.max_by_key(|it| it.0).filter(|it| it.0 > 2 * english).map(|it| it.1)
    }

    fn signs_in(&self, word: &str) -> usize {
        match self.script {
            Some(_) => 8 * usize::from(self.may_have(word)),
            None if self.is_function_word(word) => 2,
            None => usize::from(!word.is_ascii() && word.contains(|c| self.letters.contains(c))),
        }
    }

    fn may_have(&self, word: &str) -> bool {
        self.script.is_none_or(|(first, last)| word.contains(|c| (first..=last).contains(&c)))
    }

    pub fn is_function_word(&self, word: &str) -> bool {
        self.function_words.split(' ').any(|it| it == word)
    }

    pub fn stem(&self, word: &str) -> Option<Stem> {
        let text = self.may_have(word).then(|| stem(self.algorithm, word))?;
        let stem = Stem { text, algorithm: self.algorithm };
        (stem.text.chars().count() >= MIN_STEM_CHARS).then_some(stem)
    }
}

/// In the spelling of stored terms, which have no accents and end at a mark that is no letter.
fn stem(algorithm: Algorithm, word: &str) -> String {
    let stem = Stemmer::create(algorithm).stem(word);
    fold(&stem).chars().take_while(|c| c.is_alphanumeric()).collect()
}

pub struct Stem {
    text: String,
    algorithm: Algorithm,
}

impl Stem {
    /// What the stored forms of the word begin with.
    pub fn beginnings(&self) -> impl Iterator<Item = String> {
        let with_article =
            (self.algorithm == Algorithm::Arabic).then(|| [ARABIC_ARTICLE, &self.text].concat());
        [self.text.clone()].into_iter().chain(with_article)
    }

    /// A stored word has lost accents that its stemmer needs, as й has in becoming и. So a short
    /// ending passes unchecked.
    pub fn is_of(&self, stored: &str) -> bool {
        let bare = stored.strip_prefix(ARABIC_ARTICLE).unwrap_or(stored);
        let Some(ending) = bare.strip_prefix(&self.text).or(stored.strip_prefix(&self.text)) else {
            return false;
        };
        // A stored Tamil word is cut at its first virama, and no stemmer knows such a piece.
        self.algorithm == Algorithm::Tamil
            || ending.chars().count() + 1 < self.text.chars().count().min(5)
            || stem(self.algorithm, stored) == self.text
            || stored
                .strip_suffix('и')
                .is_some_and(|it| stem(self.algorithm, &[it, "й"].concat()) == self.text)
    }
}
