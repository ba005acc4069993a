//! One file of each format.

use std::io::Cursor;

use factory_documents::read;

use crate::{SHOT, file, folder, ignored, lines, piped, reasons, zip};

#[test]
fn markdown_is_left_as_it_is() {
    let text = "Title\r\n\r\n\r\n<!-- note -->\n* a_b  \n![x](shot.png) [y](https://www.google.com/url?q=z)";
    let document = read(&folder(&[("prd.md", text.as_bytes()), ("shot.png", SHOT)]).path().join("prd.md")).unwrap();
    assert_eq!(document.text, text);
    assert_eq!(Vec::from_iter(document.mockups.keys()), ["shot.png"]);
}

#[test]
fn a_picture_written_into_markdown_is_taken_out_and_lines_keep_their_numbers() {
    let url: String = SHOT.iter().map(|byte| format!("%{byte:02x}")).collect();
    let document = piped(format!("![][image1]\nend\n\n[image1]: <data:image/png,{url}>\n"));
    let name = document.mockups.keys().next().unwrap();
    assert_eq!(document.text, format!("![][image1]\nend\n\n[image1]: <mockups/{name}>\n"));
}

#[test]
fn a_word_file_keeps_its_structure_whichever_program_saved_it() {
    let document = piped(file("pandoc.docx"));
    let picture = format!("![The loans page](mockups/{})", document.mockups.keys().next().unwrap());
    for line in [
        "## Rules",
        "2. A late book blocks new loans.",
        "   - b. The block ends on return.",
        "| GET | /loans/{loan_id} | one loan |",
        "  \"due_at\": \"2027-01-01\"}",
        "[^1]: Holidays do not count.",
        &picture,
    ] {
        assert!(lines(&document).contains(&line), "{line} in {}", document.text);
    }
    assert_eq!(lines(&piped(file("libreoffice.docx"))), lines(&document));
}

#[test]
fn what_is_deleted_or_hidden_in_word_is_no_requirement() {
    let part = |root: &str, body: &str| {
        format!(r#"<w:{root} xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">{body}</w:{root}>"#)
    };
    let run = |properties: &str, text: &str| format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>");
    let row = |properties: &str, text: &str| {
        format!("<w:tr><w:trPr>{properties}</w:trPr><w:tc><w:p>{}</w:p></w:tc></w:tr>", run("", text))
    };
    let paragraph = [
        run("", "Up"),
        "<w:r><w:noBreakHyphen/></w:r><w:del><w:r><w:delText>GONE</w:delText></w:r></w:del>".into(),
        format!("<w:ins>{}</w:ins><w:moveFrom>{}</w:moveFrom>", run("", "to"), run("", "GONE")),
        run("<w:vanish/>", "GONE") + &run(r#"<w:rStyle w:val="Aside"/>"#, "GONE"),
        run(r#"<w:vanish w:val="0"/>"#, "5") + r#"<w:r><w:commentReference w:id="1"/></w:r>"#,
        r#"<w:r><w:rPr><w:vanish/></w:rPr><w:footnoteReference w:id="2"/></w:r>"#.into(),
    ];
    let body = format!(
        "<w:body><w:p>{}</w:p><w:tbl>{}{}</w:tbl></w:body>",
        paragraph.concat(),
        row("", "Kept"),
        row("<w:del/>", "GONE")
    );
    let styles = r#"<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:styleId="Aside"><w:basedOn w:val="Secret"/></w:style>"#;
    let note = format!(r#"<w:footnote w:id="2"><w:p>{}</w:p></w:footnote>"#, run("", "GONE"));
    let docx = zip(&[
        ("word/document.xml", part("document", &body).as_bytes()),
        ("word/styles.xml", part("styles", styles).as_bytes()),
        ("word/footnotes.xml", part("footnotes", &note).as_bytes()),
    ]);
    let document = read(&folder(&[("a.docx", &docx)]).path().join("a.docx")).unwrap();
    assert!(document.text.starts_with("Up-to5\n") && document.text.contains("Kept"), "{}", document.text);
    assert!(!document.text.contains("GONE"), "{}", document.text);
    assert_eq!(reasons(&document), ["comments", "hidden text", "tracked deletions"]);
}

#[test]
fn a_pdf_gives_its_text_and_names_its_scanned_pages() {
    let document = piped(file("half-scanned.pdf"));
    for line in ["# Library loans", "2. A late book blocks new loans."] {
        assert!(lines(&document).contains(&line), "{line} in {}", document.text);
    }
    assert_eq!(reasons(&document), ["pictures on pages 1", "scanned or empty pages 2"]);
}

#[test]
fn a_web_page_gives_what_a_reader_sees() {
    let document = piped(
        r##"<!DOCTYPE html><title>GONE</title>
        <style>.x, .tab {display: none} .tab.on {display: block} @media print {p {display: none}}
        .old {text-decoration: line-through}</style><script>GONE</script>
        <h1>Loans</h1><p class=x>GONE</p><p hidden>GONE</p><p style="font-size:0px">GONE</p><!-- GONE -->
        <p class="tab on">due_at is <del>GONE</del><span class=old>local</span> UTC<a href="#cmnt1">[a]</a></p>
        <ol start=3><li>Three</li><ol type=a><li>First</li></ol><li><a href="https://www.google.com/url?q=https://a.test/b&amp;ust=1">Four</a></ol>
        <table><tr><td>Role<td>Read<td>Write<tr><td rowspan=2>staff<td colspan=2>all<tr><td>a|b<td><p>c<p>d</table>
        <div><p><a href="#cmnt_ref1">[a]</a>GONE</p></div>"##,
    );
    let expected = [
        "# Loans",
        "due_at is ~~local~~ UTC",
        "3. Three",
        "   - a. First",
        "4. [Four](https://a.test/b)",
        "| Role | Read | Write |",
        "|---|---|---|",
        "| staff | all |",
        r"|  | a\|b | c<br>d |",
    ];
    assert_eq!(lines(&document), expected);
    assert_eq!(reasons(&document), ["comments", "hidden text", "scripts", "tracked deletions"]);
}

#[test]
fn a_table_is_the_same_however_a_spreadsheet_saved_it() {
    for csv in ["a,b\n\"1,5\",x\n", "\u{feff}a;b;\r\n;;\r\n1,5;x;\r\n", "a\tb\n1,5\tx", "sep=;\na;b\n1,5;x\n"] {
        assert_eq!(piped(zip(&[("t.csv", csv.as_bytes())])).text, "| a | b |\n|---|---|\n| 1,5 | x |\n");
    }
}

#[test]
fn pictures_become_small_png_files_and_those_past_a_limit_are_listed() {
    let picture = |width, height, format| {
        let mut bytes = Vec::new();
        image::DynamicImage::new_luma8(width, height).write_to(Cursor::new(&mut bytes), format).unwrap();
        bytes
    };
    let mut entries = vec![
        ("prd.md".to_owned(), b"![](wide.jpg) ![](cut.png) ![](icon.png) ![](wide.jpg)".to_vec()),
        ("wide.jpg".to_owned(), picture(3136, 100, image::ImageFormat::Jpeg)),
        ("cut.png".to_owned(), SHOT[..SHOT.len() - 30].to_vec()),
        ("icon.png".to_owned(), picture(16, 16, image::ImageFormat::Png)),
    ];
    entries.extend((1..=10).map(|n| (format!("{n}.png"), picture(70 + n, 70, image::ImageFormat::Png))));
    let document = piped(zip(&Vec::from_iter(entries.iter().map(|(name, bytes)| (&**name, &**bytes)))));
    let wide = image::load_from_memory_with_format(&document.mockups["wide.png"], image::ImageFormat::Png).unwrap();
    assert_eq!((wide.width(), wide.height(), document.mockups.len()), (1568, 50, 10));
    assert_eq!(ignored(&document), ["10.png", "cut.png", "icon.png"]);
}
