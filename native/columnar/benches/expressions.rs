//! Measures expression filters on FSST-compressed log lines in rows per second, beside `memchr` on the
//! plain bytes. Run it with `cargo bench -p nearside-columnar --bench expressions`.

use divan::Bencher;
use divan::counter::ItemsCount;
use fastrand::Rng;
use nearside_columnar::testing::expressions::{
    ExpressionTable, VARCHAR, create_call, create_column, create_condition, create_string,
};
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{Expression, LeafKind, Predicate};

const ROW_COUNT: usize = 128 << 10;
const NEEDLE: &str = "timeout after 73";

#[derive(Clone, Copy, Debug)]
enum Kernel {
    Like,
    LikeOfLower,
    RegexWithLiteral,
    RegexWithoutLiteral,
    JsonEquality,
    JsonWithoutPrefilter,
    UrlPathWithoutPrefilter,
}

impl Kernel {
    fn create_expression(self) -> Expression {
        let line = create_column(0, VARCHAR);
        let extract = |path| create_call("json_extract_scalar", VARCHAR, [line.clone(), create_string(path)]);
        let (name, value, literal) = match self {
            Self::Like => ("$like", line, format!("%{NEEDLE}%")),
            Self::LikeOfLower => ("$like", create_call("lower", VARCHAR, [line]), format!("%{NEEDLE}%")),
            Self::RegexWithLiteral => ("regexp_like", line, r"\w+ after 73\d* ms".into()),
            Self::RegexWithoutLiteral => ("regexp_like", line, r"\d{5}[a-f]{3}".into()),
            Self::JsonEquality => ("$equal", extract("$.user"), "user-4711".into()),
            Self::JsonWithoutPrefilter => ("$less_than", extract("$.user"), "user-11".into()),
            Self::UrlPathWithoutPrefilter => {
                ("$less_than", create_call("url_extract_path", VARCHAR, [line]), "/a".into())
            }
        };
        create_condition(name, [value, create_string(literal)])
    }
}

/// Returns JSON documents of about 170 bytes.
fn generate_lines(row_count: usize) -> Vec<String> {
    let mut random = Rng::with_seed(1);
    let generate_line = |_| {
        let level = random.choice(["INFO", "INFO", "WARN", "ERROR"]).unwrap();
        let event =
            random.choice(["Request completed", "Upstream timeout", "Connection reset by peer"]).unwrap();
        let (trace, duration, user, order) =
            (random.u64(..), random.u16(..5000), random.u16(..), random.u32(..));
        format!(
            r#"{{"level":"{level}","trace":"{trace:016x}","message":"{event} after {duration} ms","user":"user-{user}","url":"https://shop.example.com/orders/{order}?page=1"}}"#
        )
    };
    (0..row_count).map(generate_line).collect()
}

fn measure_kernel(bencher: Bencher<'_, '_>, kernel: Kernel, row_count: usize) {
    let lines = generate_lines(row_count);
    let values = lines.iter().map(|line| match kernel {
        Kernel::UrlPathWithoutPrefilter => Value::from_bytes(line.rsplit('"').nth(1).unwrap()),
        _ => Value::from_bytes(line),
    });
    let table = ExpressionTable::new(&[vec![Column::new(LeafKind::Bytes, values)]], &PageFormat::default());
    let expression = kernel.create_expression();
    bencher
        .counter(ItemsCount::new(row_count))
        .bench_local(|| table.count_passing_rows(&mut Predicate::compile(&expression).unwrap()));
}

fn main() {
    divan::main();
}

#[divan::bench(sample_count = 20)]
fn search_plain_bytes(bencher: Bencher<'_, '_>) {
    let bytes = generate_lines(ROW_COUNT).concat().into_bytes();
    bencher
        .counter(ItemsCount::new(ROW_COUNT))
        .bench_local(|| memchr::memmem::find_iter(&bytes, NEEDLE).count());
}

#[divan::bench(sample_count = 20, args = [
    Kernel::Like,
    Kernel::LikeOfLower,
    Kernel::RegexWithLiteral,
    Kernel::RegexWithoutLiteral,
    Kernel::JsonEquality,
    Kernel::JsonWithoutPrefilter,
    Kernel::UrlPathWithoutPrefilter,
])]
fn filter_rows(bencher: Bencher<'_, '_>, kernel: Kernel) {
    measure_kernel(bencher, kernel, ROW_COUNT);
}

#[divan::bench(sample_count = 10, args = [Kernel::Like])]
fn filter_ten_times_the_rows(bencher: Bencher<'_, '_>, kernel: Kernel) {
    measure_kernel(bencher, kernel, 10 * ROW_COUNT);
}
