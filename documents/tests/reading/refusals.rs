//! What is refused, and that no damage makes a parser crash.

use factory_documents::read_stream;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{file, zip};

#[test]
fn each_refusal_names_its_cause() {
    let names: Vec<String> = (0..2_001).map(|n| format!("{n}/")).collect();
    let many = zip(&Vec::from_iter(names.iter().map(|name| (&**name, &b""[..]))));
    let declaring = |size: u32| {
        let mut bytes = zip(&[("a.md", &[b'a'; 1000])]);
        let entry = bytes.windows(4).position(|four| four == b"PK\x01\x02").unwrap();
        bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    let nested = (0..3).fold(zip(&[("a.md", b"a")]), |inner, _| zip(&[("in.zip", &inner)]));
    for (bytes, cause) in [
        (file("locked.pdf"), "needs a password"),
        (file("locked.zip"), "needs a password"),
        (file("pandoc.docx")[..3000].to_vec(), "is damaged"),
        (zip(&[("a.md", b"fine"), ("b.pdf", b"%PDF-1.7 cut")]), "holds b.pdf, which is damaged"),
        (b"{\\rtf1 text}".to_vec(), "a format that is not read"),
        (declaring(1 << 30), "200 MB when unpacked"),
        (declaring(10), "is damaged"),
        (many, "2000 files"),
        (nested, "3 zips inside one another"),
        (format!("<html>{}", "<div>".repeat(300)).into_bytes(), "is damaged"),
    ] {
        let refusal = read_stream(&bytes[..]).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{cause} in {refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_markup_is_read_and_markdown_stays_as_it_is(
        pieces in prop::collection::vec(
            prop::sample::select(vec![
                "![", "[", "](", ")", "]", "]: ", "\n", "\n\n", "é", "a.png", "../", "%ff", "\\", "<img src='", "'>", ",", "\"",
                "<table>", "<td colspan=0 rowspan=3>", "<tr>", "<ol type=a start=-1>", "<li>", "<s>", "<style>", "{", "}",
            ]),
            1..30,
        ),
    ) {
        let text = format!("x{}", pieces.concat());
        prop_assert_eq!(&read_stream(text.as_bytes()).unwrap().text, &text);
        let all = ["a.md", "b/c.html", "d.csv"].map(|name| (name, text.as_bytes()));
        prop_assert!(read_stream(&zip(&all)[..]).is_ok());
    }
}
