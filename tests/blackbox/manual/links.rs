use super::{Page, assert_none, pages};

/// As GitHub spells a heading in a link.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, place) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    path.exists()
        && (place.is_empty() || Page::read(path).headings.iter().any(|it| anchor(it) == place))
}

#[test]
fn each_link_within_the_repository_leads_somewhere() {
    assert_none(pages().iter().flat_map(|page| {
        let broken =
            page.links.iter().filter(|link| !link.contains("://") && !resolves(page, link));
        broken.map(|link| format!("{}: {link}", page.name()))
    }));
}

#[test]
fn the_readme_leads_to_every_page() {
    let pages = pages();
    let readme = pages.iter().find(|page| page.name() == "README.md").unwrap();
    let linked: Vec<_> = readme.links.iter().map(|link| readme.path.with_file_name(link)).collect();
    let docs = readme.path.with_file_name("docs");
    let lost =
        pages.iter().filter(|page| page.path.starts_with(&docs) && !linked.contains(&page.path));
    assert_none(lost.map(|page| page.name().into()));
}
