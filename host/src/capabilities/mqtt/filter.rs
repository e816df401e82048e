//! Topic filters.

/// Whether a filter is well formed. A shared subscription would scatter one store's messages.
pub fn is_valid(filter: &str) -> bool {
    rumqttc::v5::mqttbytes::valid_filter(filter)
        && filter.len() <= usize::from(u16::MAX)
        && !filter.contains(char::is_control)
        && !filter.starts_with("$share/")
}

/// No wildcard stands for a first level that begins with `$`, such as `$SYS`.
fn hides(filter: &str, topic: &str) -> bool {
    topic.starts_with('$') && filter.starts_with(['+', '#'])
}

/// rumqttc's own panics on a topic whose first character is not ASCII.
pub fn matches(filter: &str, topic: &str) -> bool {
    let mut levels = topic.split('/');
    for wanted in filter.split('/') {
        if wanted == "#" {
            return !hides(filter, topic);
        }
        if levels.next().is_none_or(|level| wanted != "+" && wanted != level) {
            return false;
        }
    }
    levels.next().is_none() && !hides(filter, topic)
}

/// The filter that matches just the topics that both do, if there are any.
pub fn intersect(one: &str, other: &str) -> Option<String> {
    if hides(one, other) || hides(other, one) {
        return None;
    }
    let (mut ones, mut others, mut both) = (one.split('/'), other.split('/'), Vec::new());
    loop {
        match (ones.next(), others.next()) {
            (None, None) => return Some(both.join("/")),
            (Some("#"), level) => both.extend(level.into_iter().chain(&mut others)),
            (level, Some("#")) => both.extend(level.into_iter().chain(&mut ones)),
            (Some("+"), Some(level)) | (Some(level), Some("+")) => both.push(level),
            (Some(level), Some(same)) if level == same => both.push(level),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every path of one to three of these levels.
    fn paths(levels: &[&str]) -> Vec<String> {
        let longer = |paths: &[String]| -> Vec<String> {
            paths.iter().flat_map(|it| levels.iter().map(move |l| format!("{it}/{l}"))).collect()
        };
        let one: Vec<_> = levels.iter().map(ToString::to_string).collect();
        let two = longer(&one);
        [longer(&two), two, one].concat()
    }

    #[test]
    fn wildcards_match_as_the_standard_says() {
        for (filter, topic) in [("a/#", "a"), ("a/+", "a/"), ("#", "龙/虾"), ("$SYS/#", "$SYS/a")]
        {
            assert!(matches(filter, topic), "{filter} {topic}");
        }
        for (filter, topic) in [("a/+", "a"), ("a/+", "a/b/c"), ("#", "$SYS"), ("+/a", "$SYS/a")] {
            assert!(!matches(filter, topic), "{filter} {topic}");
        }
    }

    #[test]
    fn an_intersection_matches_just_the_topics_that_both_filters_do() {
        let mut filters = paths(&["a", "$b", "+", "#"]);
        filters.retain(|filter| is_valid(filter));
        let topics = paths(&["a", "$b", "c"]);
        for (one, other) in filters.iter().flat_map(|a| filters.iter().map(move |b| (a, b))) {
            let both = intersect(one, other);
            for topic in &topics {
                assert_eq!(
                    both.as_ref().is_some_and(|both| matches(both, topic)),
                    matches(one, topic) && matches(other, topic),
                    "{one} and {other} gave {both:?}, for {topic}"
                );
            }
        }
    }
}
