//! What waits to go to one mirror, and the thread that sends it. Only that thread ever waits for
//! the network, so a slow mirror holds up nobody else.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use ironbird_bus::monotonic_ns;
use ironbird_bus::replica::Image;
use zenoh::Wait;
use zenoh::query::Query;

use crate::wire::{Down, Frame, News, Stream};
use crate::{delta, lock};

/// How many frames may be on their way. With two, one can be sent while the last is acknowledged.
const WINDOW: u32 = 2;
/// Answers to a mirror that asks and does not listen.
const MOST_REMARKS: usize = 256;

#[derive(Default)]
struct Queue {
    /// These go ahead of frames.
    remarks: Vec<Down>,
    /// The newest, after at most one for each group's picture. They have no deltas yet.
    frames: VecDeque<(Image, Frame)>,
    /// Of the news in those.
    weight: usize,
    in_flight: u32,
    is_closed: bool,
    /// Frames and bytes, since they were last asked for.
    sent: [u64; 2],
}

pub(super) struct Outbox(Arc<(Mutex<Queue>, Condvar)>);

impl Queue {
    fn push(&mut self, image: Image, mut frame: Frame) {
        self.weight += frame.news.iter().map(|own| own.1.weight()).sum::<usize>();
        // Newest wins: an earlier frame goes only if it is a picture that has not been outdone.
        for (group, _) in frame.cues.iter().enumerate().filter(|own| own.1.is_some()) {
            self.frames.iter_mut().for_each(|earlier| earlier.1.cues[group] = None);
        }
        let mut carried = Vec::new();
        self.frames.retain_mut(|(_, earlier)| {
            append(&mut carried, &mut earlier.news);
            let is_kept = earlier.cues != [None; 2];
            if is_kept {
                earlier.news = std::mem::take(&mut carried);
            }
            is_kept
        });
        append(&mut carried, &mut frame.news);
        self.frames.push_back((image, Frame { news: carried, ..frame }));
    }

    fn has_frame(&self) -> bool {
        (self.in_flight < WINDOW || self.is_closed) && !self.frames.is_empty()
    }
}

/// Does not copy `later` if it is all that there is.
fn append(earlier: &mut Vec<(u64, News)>, later: &mut Vec<(u64, News)>) {
    if earlier.is_empty() { std::mem::swap(earlier, later) } else { earlier.append(later) }
}

fn send_all((queue, changed): &(Mutex<Queue>, Condvar), mut send: impl FnMut(&[Down]) -> usize) {
    let mut last = Image::default();
    loop {
        let idle =
            |queue: &mut Queue| queue.remarks.is_empty() && !queue.has_frame() && !queue.is_closed;
        let mut waiting =
            changed.wait_while(lock(queue), idle).unwrap_or_else(PoisonError::into_inner);
        let next = waiting.has_frame().then(|| waiting.frames.pop_front()).flatten();
        // A farewell comes after the last frame.
        let (is_closed, mut items) = (waiting.is_closed, Vec::new());
        if !(is_closed && next.is_some()) {
            items = std::mem::take(&mut waiting.remarks);
        }
        if let Some((_, frame)) = &next {
            waiting.weight -= frame.news.iter().map(|own| own.1.weight()).sum::<usize>();
            waiting.in_flight += 1;
            waiting.sent[0] += 1;
        }
        drop(waiting);
        let mut bytes = 0;
        if !items.is_empty() {
            for item in &mut items {
                if let Down::Pong { answered_ns, .. } = item {
                    *answered_ns = monotonic_ns();
                }
            }
            bytes += send(&items);
        }
        match next {
            Some((image, frame)) => {
                let sections = last
                    .sections
                    .iter()
                    .zip(&image.sections)
                    .enumerate()
                    .filter(|(_, (old, new))| !Arc::ptr_eq(old, new));
                let deltas = sections
                    .map(|(section, (old, new))| (section, delta::encode(old, new).into()))
                    .collect();
                bytes += send(&[Down::Frame(Frame {
                    sequence: image.sequence,
                    deadline_ns: image.deadline_ns,
                    deltas,
                    ..frame
                })]);
                last = image;
            }
            None if is_closed => return,
            None => {}
        }
        lock(queue).sent[1] += bytes as u64;
    }
}

impl Outbox {
    pub(super) fn open(
        hello: Query,
        key: String,
        mut stream: Stream,
    ) -> std::io::Result<(Self, JoinHandle<()>)> {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let outbox = Self(shared.clone());
        let thread = thread::Builder::new().name("cluster sender".into()).spawn(move || {
            send_all(&shared, |items| {
                let packet = stream.pack(items);
                let bytes = packet.len();
                // One that cannot be sent leaves a gap in the stream, which the mirror sees.
                let _ = hello.reply(key.as_str(), packet).wait();
                bytes
            });
        })?;
        Ok((outbox, thread))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = lock(&self.0.0);
        let (result, has_work) =
            (change(&mut queue), !queue.remarks.is_empty() || queue.has_frame() || queue.is_closed);
        drop(queue);
        has_work.then(|| self.0.1.notify_one());
        result
    }

    pub(super) fn remark(&self, remark: Down) {
        self.change(|queue| {
            (queue.remarks.len() < MOST_REMARKS).then(|| queue.remarks.push(remark))
        });
    }

    /// Gives how many bytes of news are waiting.
    pub(super) fn frame(&self, image: Image, frame: Frame) -> usize {
        self.change(|queue| {
            queue.push(image, frame);
            queue.weight
        })
    }

    pub(super) fn acknowledged(&self) {
        self.change(|queue| queue.in_flight = queue.in_flight.saturating_sub(1));
    }

    /// Frames and bytes, since the last call.
    pub(super) fn take_sent(&self) -> [u64; 2] {
        std::mem::take(&mut lock(&self.0.0).sent)
    }

    /// With no reason, the run is over, and its last frame goes first.
    pub(super) fn close(&self, why: Option<String>) {
        self.change(|queue| {
            if why.is_some() {
                queue.frames.clear();
            }
            queue.remarks.push(Down::Farewell(why));
            queue.is_closed = true;
        });
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.change(|queue| queue.is_closed = true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_mirror_is_owed_only_the_pictures_and_the_newest_frame_but_every_message() {
        let mut queue = Queue::default();
        for sequence in 1..=1000 {
            let cues = [100, 333].map(|every| (sequence % every == 7).then_some((sequence, 0)));
            let news = vec![(sequence, News::SwarmState(Default::default()))];
            queue.push(
                Image { sequence, ..Image::default() },
                Frame { cues, news, ..Frame::default() },
            );
        }
        assert_eq!(
            queue.frames.iter().map(|own| own.0.sequence).collect::<Vec<_>>(),
            [673, 907, 1000]
        );
        assert!(queue.frames.iter().flat_map(|own| &own.1.news).map(|own| own.0).eq(1..=1000));
        assert!(
            queue
                .frames
                .iter()
                .all(|(image, frame)| frame.news.last().unwrap().0 == image.sequence)
        );
    }
}
