//! The manual's pages, so that their examples are doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    client: "docs/client.md",
    compatibility: "docs/compatibility.md",
    configuration: "docs/configuration.md",
    data_structures: "docs/data-structures.md",
    deployment: "docs/deployment.md",
    fuzzing: "docs/fuzzing.md",
    patterns: "docs/patterns.md",
    production: "docs/production.md",
    performance: "docs/performance.md",
    scaling: "docs/scaling.md",
    recipes: "docs/recipes.md",
    scripting: "docs/scripting.md",
    simulation: "docs/simulation.md",
    snapshots: "docs/snapshots.md",
    test_server: "docs/test-server.md",
    types: "docs/types.md",
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::PAGES;

    const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

    #[test]
    fn every_page_is_listed() {
        for file in fs::read_dir(Path::new(ROOT).join("docs")).unwrap() {
            let page = format!("docs/{}", file.unwrap().file_name().display());
            assert!(!page.ends_with(".md") || PAGES.contains(&page.as_str()), "{page}");
        }
    }

    #[test]
    fn every_relative_link_leads_to_a_file_and_a_heading() {
        for page in PAGES {
            let path = Path::new(ROOT).join(page);
            let text = fs::read_to_string(&path).unwrap();
            let prose = text.split('`').step_by(2);
            let links = prose.flat_map(|part| part.split("](").skip(1));
            for link in links.filter_map(|rest| rest.split(')').next()) {
                let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
                let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
                let holds = link.contains("://")
                    || (target.exists() && (anchor.is_empty() || has_heading(&target, anchor)));
                assert!(holds, "{page} links to {link}");
            }
        }
    }

    fn has_heading(page: &Path, anchor: &str) -> bool {
        let is_kept = |letter: &char| letter.is_alphanumeric() || *letter == '-';
        let text = fs::read_to_string(page).unwrap();
        text.lines().filter_map(|line| line.strip_prefix('#')).any(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.chars().filter(is_kept).eq(anchor.chars())
        })
    }
}
