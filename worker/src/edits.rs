//! Applies a reply's changes to the files that a job owns: all of them, or none.

use factory_common::job::Job;
use factory_common::wire::Failure;
use factory_common::{Tree, WorkspacePath, archive, verdict};

use crate::actions::Action;

const MAX_OWNED_BYTES: usize = 2 << 20;

pub fn apply(job: &Job, files: &Tree, actions: &[Action]) -> Result<Tree, Vec<Failure>> {
    let mut files = files.clone();
    let mut refusals: Vec<Failure> =
        actions.iter().filter_map(|action| apply_one(job, &mut files, action).err()).collect();
    if files.iter().map(|(_, content)| content.len()).sum::<usize>() > MAX_OWNED_BYTES {
        refusals.push(Failure::new("files-too-large", "your files", "together they may hold at most 2 MB"));
    }
    if let Err(clash) =
        archive::pack(&job.tree_with(&files)).map_err(Into::into).and_then(|packed| archive::unpack(&packed))
    {
        refusals.push(Failure::new("bad-path", "your files", clash));
    }
    if refusals.is_empty() { Ok(files) } else { Err(refusals) }
}

fn apply_one(job: &Job, files: &mut Tree, action: &Action) -> Result<(), Failure> {
    let (Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path }) = action else {
        return Ok(());
    };
    let refuse =
        |rule, why: String| Failure::new(rule, path, format!("{why}\nNothing in your last reply was applied."));
    let owned = WorkspacePath::new(path).ok().filter(|path| job.owns(path.as_str())).ok_or_else(|| {
        refuse(
            "file-not-owned",
            format!(
                "You may change only {}, and not the files there that are rendered from the contract.",
                job.owned.join(", ")
            ),
        )
    })?;
    let content = match action {
        Action::Write { content, .. } => content.clone(),
        Action::Edit { old, new, .. } => {
            let text = files.text(path).ok_or_else(|| refuse("edit-missed", "There is no such file.".to_owned()))?;
            replace_once(&text, old, new).map_err(|why| refuse("edit-missed", why))?
        }
        _ => {
            files.remove(path);
            return Ok(());
        }
    };
    if let Some(comment) = verdict::elision(&job.without_kept_lines(&content)) {
        return Err(refuse("placeholder", format!("`{comment}` stands in for code. Write the code.")));
    }
    files.insert(owned, content);
    Ok(())
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    if old.trim().is_empty() {
        return Err("An <old> part is empty.".to_owned());
    }
    let mut places: Vec<_> = text.match_indices(old).map(|(at, _)| at..at + old.len()).collect();
    if places.is_empty() {
        // The formatter moves whitespace about, so a model's memory of it is often a little off.
        let words: Vec<String> = old.split_whitespace().map(regex::escape).collect();
        let loose = regex::Regex::new(&words.join(r"\s+"));
        places.extend(loose.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range()));
    }
    match &places[..] {
        [place] => Ok(format!("{}{new}{}", &text[..place.start], &text[place.end..])),
        [] => {
            let line = old.lines().map(str::trim).find(|line| !text.contains(line));
            let culprit =
                line.map_or("Its lines are there, but not together.".to_owned(), |l| format!("The file has no `{l}`."));
            Err(format!("An <old> part is not in the file. {culprit} Copy it exactly, or write the whole file."))
        }
        _ => Err(format!("This <old> part is in the file {} times; include more of it:\n{old}", places.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::replace_once;

    #[test]
    fn an_edit_forgives_whitespace_and_nothing_else() {
        let text = "if (a) {\n    go(1);\n}\ngo(2);\n";
        assert_eq!(replace_once(text, "if (a) {\n  go(1);", "if (b) {").unwrap(), "if (b) {\n}\ngo(2);\n");
        assert!(replace_once(text, "if (a) {\n  go(3);", "").unwrap_err().contains("The file has no `go(3);`"));
        assert!(replace_once(text, "go(", "").unwrap_err().contains("2 times"));
    }
}
