//! A hook's `limit`.

use std::time::{Duration, SystemTime};

use jiff::civil::Time;

use super::document::Mistake;
use super::spec::LimitSpec;

#[derive(Default)]
pub(crate) struct Limit {
    max: Option<u32>,
    every: Option<Duration>,
    hours: Option<Hours>,
}

/// How one hook has run in one session.
#[derive(Default)]
pub(crate) struct Usage {
    runs: u32,
    last: Option<SystemTime>,
}

impl Limit {
    pub(crate) fn new(spec: &LimitSpec) -> Result<Self, Mistake> {
        let every = spec.every.map(Duration::try_from_secs_f64).transpose();
        let hours = spec.hours.as_deref().map(|hours| Hours::parse(hours).ok_or(hours)).transpose();
        Ok(Self {
            max: spec.max,
            every: every.map_err(|_| Mistake::at("every", "`every` is a number of seconds, 0 or more"))?,
            hours: hours.map_err(|hours| {
                Mistake::at(
                    "hours",
                    format!("`hours` is two different times such as 09-18 or 22:00-06:00, not {hours:?}"),
                )
            })?,
        })
    }

    /// Whether runs have to be counted.
    pub(crate) fn counts(&self) -> bool {
        self.max.is_some() || self.every.is_some()
    }

    /// Whether the clock on the wall allows a run.
    pub(crate) fn in_hours(&self) -> bool {
        self.hours
            .as_ref()
            .is_none_or(|hours| hours.contain(jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).time()))
    }

    /// Counts a run, or names the limit that forbids it. The wall clock is used since the other stops during sleep.
    pub(crate) fn take(&self, usage: &mut Usage) -> Result<(), &'static str> {
        if self.max.is_some_and(|max| usage.runs >= max) {
            return Err("limit.max");
        }
        let since = usage.last.and_then(|last| last.elapsed().ok());
        if since.zip(self.every).is_some_and(|(since, every)| since < every) {
            return Err("limit.every");
        }
        *usage = Usage { runs: usage.runs.saturating_add(1), last: Some(SystemTime::now()) };
        Ok(())
    }
}

/// Minutes of the day, from `start` up to but not including `end`, which may be on the next day.
struct Hours {
    start: u16,
    end: u16,
}

impl Hours {
    fn parse(text: &str) -> Option<Self> {
        let minute = |time: &str| {
            let (hour, minute) = time.trim().split_once(':').unwrap_or((time.trim(), "00"));
            let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|_| minute.len() == 2)?);
            Some(u16::from(hour) * 60 + u16::from(minute)).filter(|total| minute < 60 && *total <= 24 * 60)
        };
        let (start, end) = text.split_once(['-', '–'])?;
        let (start, end) = (minute(start)? % (24 * 60), minute(end)?);
        (start != end).then_some(Self { start, end })
    }

    fn contain(&self, time: Time) -> bool {
        let minute = time.hour() as u16 * 60 + time.minute() as u16;
        if self.start < self.end {
            (self.start..self.end).contains(&minute)
        } else {
            !(self.end..self.start).contains(&minute)
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn hours_run_across_midnight() {
        for (hours, time, inside) in [
            ("09-18", "09:00", true),
            ("9 - 18", "17:59", true),
            ("09-18", "18:00", false),
            ("22:30-06:00", "22:29", false),
            ("22:30-06:00", "00:00", true),
            ("22:30-06:00", "06:00", false),
            ("18-00", "23:59", true),
            ("00-24", "23:59", true),
        ] {
            assert_eq!(Hours::parse(hours).unwrap().contain(time.parse().unwrap()), inside, "{hours} at {time}");
        }
    }

    #[test]
    fn hours_follow_the_wall_clock_through_a_daylight_saving_change() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let inside = |utc: &str| {
            Hours::parse("09-18").unwrap().contain(zone.to_datetime(utc.parse::<Timestamp>().unwrap()).time())
        };
        assert!(!inside("2027-03-27T07:30:00Z"));
        assert!(inside("2027-03-28T07:30:00Z"));
    }

    #[test]
    fn other_forms_are_refused() {
        for hours in ["", "9", "9am-5pm", "09-25", "09:60-10", "9.30-10", "09-09", "9:5-10", "1-2-3"] {
            assert!(Hours::parse(hours).is_none(), "{hours}");
        }
    }
}
