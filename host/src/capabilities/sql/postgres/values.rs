//! The contract's six kinds of value, to and from PostgreSQL's many types.

use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use jiff::{SignedDuration, Timestamp};
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::contract::sql::Value;

type Converted<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// PostgreSQL counts time from 2000.
const EPOCH: Timestamp = Timestamp::constant(946_684_800, 0);

/// The types to declare for the parameters, best first. SQLite needs none, so a statement that
/// suits it is tried with those of the values, then with what the server infers, then with a guess
/// for each null.
pub fn declarations(rows: &[Vec<Value>]) -> Vec<Vec<Type>> {
    let of_column = |at: usize| {
        let types = rows.iter().filter_map(|row| match row.get(at)? {
            Value::Null => None,
            Value::Boolean(_) => Some(Type::BOOL),
            Value::Integer(_) => Some(Type::INT8),
            Value::Real(_) => Some(Type::FLOAT8),
            Value::Text(_) => Some(Type::TEXT),
            Value::Blob(_) => Some(Type::BYTEA),
        });
        types.reduce(|one, other| match (&one, &other) {
            _ if one == other => one,
            (&Type::INT8, &Type::FLOAT8) | (&Type::FLOAT8, &Type::INT8) => Type::FLOAT8,
            _ => Type::UNKNOWN,
        })
    };
    let known: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(of_column).collect();
    let with_nulls_as =
        |guess: Type| known.iter().map(|it| it.clone().unwrap_or(guess.clone())).collect();
    let mut all: Vec<Vec<Type>> = Vec::new();
    for types in [
        with_nulls_as(Type::UNKNOWN),
        Vec::new(),
        with_nulls_as(Type::TEXT),
        with_nulls_as(Type::INT8),
    ] {
        if !all.contains(&types) {
            all.push(types);
        }
    }
    all
}

/// Sent as text, which the server reads as whichever type it wants there.
impl ToSql for Value {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Boolean(truth) => write!(out, "{}", u8::from(*truth))?,
            Self::Integer(number) => write!(out, "{number}")?,
            Self::Real(number) => write!(out, "{number}")?,
            Self::Text(text) => out.write_str(text)?,
            Self::Blob(bytes) => write!(out, "\\x{}", hex::encode(bytes))?,
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        let text = |raw| Self::Text(String::from_utf8_lossy(raw).into());
        Ok(match *kind {
            Type::VOID => Self::Null,
            Type::BOOL => Self::Boolean(bool::from_sql(kind, raw)?),
            Type::INT2 => Self::Integer(i16::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            // By way of its digits, so that 0.1 stays 0.1.
            Type::FLOAT4 => Self::Real(f32::from_sql(kind, raw)?.to_string().parse()?),
            Type::FLOAT8 => Self::Real(f64::from_sql(kind, raw)?),
            Type::NUMERIC => numeric(raw)?,
            Type::BYTEA => Self::Blob(raw.into()),
            Type::JSON => text(raw),
            Type::JSONB => text(raw.get(1..).unwrap_or_default()),
            Type::UUID => {
                let mut digits = format!("{:032x}", u128::from_be_bytes(raw.try_into()?));
                [20, 16, 12, 8].into_iter().for_each(|at| digits.insert(at, '-'));
                Self::Text(digits)
            }
            Type::TIMESTAMP | Type::TIMESTAMPTZ => {
                let since = SignedDuration::from_micros(i64::from_sql(kind, raw)?);
                Self::Text(EPOCH.checked_add(since)?.to_string())
            }
            Type::DATE => {
                let since = SignedDuration::from_hours(i64::from(i32::from_sql(kind, raw)?) * 24);
                Self::Text(EPOCH.checked_add(since)?.strftime("%F").to_string())
            }
            _ if <&str as FromSql>::accepts(kind) || matches!(kind.kind(), Kind::Enum(_)) => {
                text(raw)
            }
            _ => return Err(format!("it has the type {kind}; cast it to TEXT").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A sum of integers is an integer, and an average is a real. The digits are in base 10,000.
fn numeric(raw: &[u8]) -> Converted<Value> {
    let words: Vec<u16> = raw.as_chunks().0.iter().map(|word| u16::from_be_bytes(*word)).collect();
    let [_, weight, sign, scale, digits @ ..] = &*words else {
        return Err("it is cut short".into());
    };
    let sign = match sign {
        0 => "",
        0x4000 => "-",
        0xD000 => return Ok(Value::Real(f64::INFINITY)),
        0xF000 => return Ok(Value::Real(f64::NEG_INFINITY)),
        _ => return Ok(Value::Real(f64::NAN)),
    };
    let exponent = (i32::from(weight.cast_signed()) + 1 - i32::try_from(digits.len())?) * 4;
    let digits: String = digits.iter().map(|digit| format!("{digit:04}")).collect();
    let whole = || {
        let shift = 10_i64.checked_pow(exponent.try_into().ok()?)?;
        format!("{sign}0{digits}").parse::<i64>().ok()?.checked_mul(shift)
    };
    Ok(match whole().filter(|_| *scale == 0) {
        Some(whole) => Value::Integer(whole),
        None => Value::Real(format!("{sign}0{digits}e{exponent}").parse()?),
    })
}
