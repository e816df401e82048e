use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{rank_texts, restates};

fn found<'a>(query: &str, texts: &[&'a str]) -> Vec<&'a str> {
    rank_texts(query, texts).iter().map(|hit| texts[hit.document as usize]).collect()
}

#[test]
fn a_text_is_found_however_its_words_are_written() {
    for (query, text) in [
        ("bearing", "Two bearings were replaced"),
        ("buy", "She bought a kayak"),
        ("config", "The configuration is in Git"),
        ("cafe", "Meet at the Café"),
        ("ＰＵＭＰ－００３", "pump-003 leaks"),
        ("PUMP003", "PUMP_003 leaks"),
        ("pump", "PUMP-003 leaks"),
        ("GPT-4", "We use GPT 4"),
        ("email", "Send an e-mail"),
        ("retry", "Set maxRetries to zero"),
        ("Ana", "Ana’s desk"),
        ("IT", "Ask IT for a laptop"),
        ("Will", "Will is away"),
        ("building A", "Ask at gate A"),
        ("who are you", "Who are you?"),
        ("泵", "三号泵轴承外圈磨损"),
        ("我想问一下，上次说的那个轴承后来怎么样了", "三号泵轴承外圈磨损"),
        ("openapi", "修改OpenAPI契约"),
        ("ﾎﾟﾝﾌﾟ", "ポンプが故障した"),
    ] {
        assert_eq!(found(query, &[text, "Lunch is at noon"]), [text], "{query}");
    }
}

#[test]
fn an_inflected_word_is_found_in_each_language() {
    let mut missed = vec![
        ("Где моя кошка?", "Кошку зовут Мурка"),
        ("новая", "Купил новый насос"),
        ("πού είναι η γάτα", "Τάισα τις γάτες"),
        ("كتاب", "قرأت الكتاب"),
        ("பூனை", "பூனைக்கு பால்"),
        ("¿Dónde están los gatos?", "Una gata negra"),
        ("Où sont les chevaux ?", "Un cheval blanc"),
        ("Wo sind die Häuser?", "Ein Haus am See"),
        ("Onde estão os gatos?", "Uma gata preta"),
        ("Dove sono i gatti?", "Una gatta nera"),
        ("Waar zijn mijn boeken?", "Een boek ligt boven"),
        ("Var är bilarna?", "En bil står ute"),
        ("Hvad med bilerne?", "En bil holder ude"),
        ("Hva med bilene?", "En bil står ute"),
        ("Mitä talossa on?", "Talo myytiin"),
        ("Hol vannak a házak?", "Egy ház eladó"),
        ("Unde sunt casele?", "O casă veche"),
        ("Kediler nerede?", "Bir kedi geldi"),
    ];
    missed.retain(|(query, text)| found(query, &[text, "Lunch at noon"]) != [*text]);
    assert_eq!(missed, []);
}

#[test]
fn a_text_is_not_found_by_a_lookalike() {
    for (query, text) in [
        ("PUMP-004", "PUMP-003 leaks"),
        ("1.25", "Set it to 12.5"),
        ("C++", "Written in C#"),
        ("what is the", "The pump is what leaks"),
        ("internal", "The interview is on Monday"),
        ("是什么", "这是我的泵"),
    ] {
        assert_eq!(found(query, &[text]), [""; 0], "{query}");
    }
}

#[test]
fn search_syntax_is_only_text() {
    let texts = ["red pump", "blue valve"];
    for query in ["pump*", "-pump", "\"pump", "text:pump", "NOT pump", "(pump", "pump'; --"] {
        assert_eq!(found(query, &texts), ["red pump"], "{query}");
    }
}

#[test]
fn words_side_by_side_beat_words_apart() {
    let texts = ["release branch frozen, tests pending", "release tests pending, branch frozen"];
    assert_eq!(found("release branch", &texts)[0], texts[0]);
}

#[test]
fn a_score_says_how_much_of_the_query_is_covered() {
    let texts = ["The pump bearing is worn", "Lunch is at noon", "The valve is open"];
    let best = |query| rank_texts(query, &texts)[0].score;
    assert!(best("worn pump bearing") > 0.8);
    assert!(best("pump invoice supplier address payment terms") < 0.55);
}

#[test]
fn the_best_are_found_across_blocks_and_the_later_of_equals_wins() {
    let mut texts = vec!["pump report"; 5000];
    texts[7] = "pump leak";
    let best: Vec<_> = rank_texts("pump leak", &texts).iter().map(|hit| hit.document).collect();
    assert_eq!(best[..3], [7, 4999, 4998]);
}

#[test]
fn a_restatement_keeps_negation_and_order() {
    assert!(restates("The user prefers green tea.", "I prefer green tea"));
    assert!(!restates("The user likes tea.", "I don't like tea"));
    assert!(!restates("The user no longer likes tea.", "I like tea"));
    assert!(!restates("Ana reports to Bo", "Bo reports to Ana"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_with_a_letter_finds_itself(text in "(\\PC|[-_.'+# aB1泵的]){0,40}", other in "\\PC*") {
        let text = format!("{text} pump");
        let hits = rank_texts(&text, &[&text, &other]);
        prop_assert!(hits.iter().any(|hit| hit.document == 0));
        prop_assert!(hits.iter().all(|hit| hit.score > 0.0 && hit.score <= 1.0));
    }
}
