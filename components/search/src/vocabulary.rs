//! What any speaker knows of words, and a small collection's statistics cannot tell: which are
//! everyday ones, and which stand for one another. The lists are model-written.

use crate::english;

/// Words that turn up in talk of any subject. Each follows a space.
const EVERYDAY: &str = " able above absolutely across act actually add advice after afternoon ago \
    agree ahead all allow almost alone along already alright always amazing among amount another \
    answer anyone anyway appear apply appreciate area around ask available avoid away awesome back \
    bad base basic beautiful because become before begin behind believe below best better between \
    big bit body book both bottom break brief bring build busy buy bye call care carry case catch \
    cause certain chance change check choose class clean clear close code come common company \
    compare complete consider continue convert cool correct cost count couple course cover create \
    current cut data date day deal decide deep definitely define design detail difference different \
    done down draft draw drop due during each early easy eat either else end enjoy enough error \
    even evening ever every everyone everything exactly example excited expect experience face fact \
    fail fall far fast favorite feel few file fill final find fine finish first fix follow forget \
    form forward free friend front full fun function game general generate get give glad go good \
    great group grow guess haha half hand handle happy hard head hear hello help hey hi high hold \
    home hope hour house however idea important improve include increase inside instead interest \
    issue item job keep key large last late later lead learn least leave less let level life light \
    like line list little live lol long look lose lot love low main make man matter may maybe mean \
    meet message method mind minute miss moment money month more morning most move must myself name \
    near need never new news next nice night no none nope normal not note nothing now number off \
    offer oh ok okay old once one only open option order other out outside over own page part pass \
    past pay people per perfect person pick piece place plan play point possible prefer pretty \
    probably problem process program project provide put question quick quite rather reach read \
    ready real really reason recent recommend remove reply rest result return right room rule run \
    same second see seem send sense sentence set several share short show side simple since single \
    sit size small someone sometimes soon sorry sound speak special spend stand start state stay \
    step still stop story stuff suggest summarize super support sure system table take talk task \
    team term test text thank thanks think though three through time tip today together tomorrow \
    tonight too top total totally true try turn under understand until up update use useful user \
    usual value version wait walk want watch water way week weekend welcome well whole wish within \
    without woman wonderful word work world worth wow write wrong yeah year yep yes yesterday yet \
    young yourself ";

const EVERYDAY_CHARACTERS: &str = "一二两不没有要会能可以好为如何样么帮给写做说想下上中大小多少很还再又来去到对些点用让看问谢行今天时候知道记得里着过得地吃叫";

/// A word before the colon is also looked for as any word of its line. Each follows a space.
#[rustfmt::skip]
const RELATED: [&str; 50] = [
    " kid child : son daughter baby toddler",
    " mother mom mum :", " father dad :", " parent : mother mom mum father dad",
    " grandmother grandma granny :", " grandfather grandpa :", " sibling : brother sister",
    " family relative : mom mother dad father brother sister kid child son daughter wife husband grandma aunt uncle cousin",
    " partner spouse : wife husband girlfriend boyfriend", " marry wedding marriage : wife husband engaged",
    " relationship : single dating married breakup girlfriend boyfriend partner",
    " friend buddy pal :", " colleague coworker : teammate",
    " pet animal : dog puppy pup cat kitten rabbit hamster turtle parrot snake horse fish",
    " dog puppy pup :", " cat kitten kitty :",
    " favorite fave fav : love", " photo picture pic photograph : shot", " birthday bday :",
    " movie film : watch", " book novel : read author series", " television tv : show series watch",
    " music song : band album concert singer listen", " band musician singer : concert album song",
    " instrument : guitar piano violin cello drum flute saxophone trumpet clarinet ukulele",
    " art artwork : painting drawing sketch sculpture pottery",
    " sport : football soccer basketball baseball tennis golf hockey swimming surfing skiing climbing",
    " exercise workout fitness : gym running yoga weights training swimming",
    " hobby pastime activity : enjoy passion fun painting hiking reading cooking gardening camping",
    " outdoor : hiking camping trail fishing nature",
    " food meal dish : dinner lunch recipe cook eat", " recipe : cook bake dish", " dessert : cake pie cookie tart",
    " drink beverage : coffee tea beer wine juice",
    " trip travel vacation holiday : visit flight tour", " country city : trip visit travel",
    " job career profession occupation : work hired", " business company : shop store startup",
    " school college university education : degree study class course",
    " car vehicle : drive truck van", " bike bicycle : cycling",
    " house home apartment : flat", " live : move home",
    " health illness sick : doctor hospital pain surgery", " injury hurt injure : sprain broke twisted",
    " buy purchase : order", " gift : present give",
    " award prize : win trophy medal", " competition contest tournament :",
    " stress relax unwind : calm escape peace",
];

/// Whether a list holds a word with this stem. Only the words that begin alike are stemmed.
fn holds(list: &str, stem: &str) -> bool {
    let Some(start) = stem.get(..2).filter(|_| stem.is_ascii()) else { return false };
    let start = format!(" {start}");
    let mut words =
        list.match_indices(&start).filter_map(|(at, _)| list[at + 1..].split(' ').next());
    words.any(|word| english::stem(word) == stem)
}

pub fn is_everyday(term: &str) -> bool {
    match term.is_ascii() {
        true => {
            term.len() == 1
                || term.len() == 2 && term.parse::<u8>().is_ok()
                || holds(EVERYDAY, term)
        }
        false => EVERYDAY_CHARACTERS.contains(term),
    }
}

/// The stems of words in which the answer to a question about this one may be put.
pub fn related(stem: &str) -> impl Iterator<Item = String> {
    let is_about = move |line: &&str| holds(line.split(':').next().unwrap_or_default(), stem);
    let words = RELATED.into_iter().filter(is_about).flat_map(str::split_whitespace);
    words.filter(|word| *word != ":").map(english::stem).filter(move |other| other != stem)
}
