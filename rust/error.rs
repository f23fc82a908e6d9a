use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    NotAProbability { value: f64, case: usize },
    NotALabel { value: f64, position: usize },
    Shape(&'static str),
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAProbability { value, case } => write!(
                f,
                "the grade {value} of case {case} is not a probability. \
                 Give a number from 0 to 1, or NaN for a missing grade."
            ),
            Self::NotALabel { value, position } => write!(
                f,
                "the label {value} at position {position} is not an answer. \
                 Give 1 for yes, 0 for no, or NaN for a missing label."
            ),
            Self::Shape(problem) => f.write_str(problem),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

pub(crate) fn require(condition: bool, problem: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Shape(problem)) }
}
