//! Whatever the times, the rates and the disconnects, each notification comes once and in order.

use fastrand::Rng;

use super::*;

struct Run {
    inbox: Inbox,
    stream: NotificationStream,
    random: Rng,
    got: Vec<u32>,
    /// Deleted, or sent as no event: these may come late or never, but not twice.
    optional: HashSet<u32>,
}

impl Run {
    async fn start(seed: u64) -> Self {
        let inbox = Inbox::default();
        let mut random = Rng::with_seed(seed);
        inbox.state().second = 10_000_000;
        inbox.state().latency = Duration::from_millis(random.u64(..100));
        inbox.state().add(random.choice([0, 5, 50, 400]).unwrap());
        let stream = watch(&inbox).await;
        Self { inbox, stream, random, got: Vec::new(), optional: HashSet::new() }
    }

    /// Up to a minute at one rate, with a fault in some of its seconds.
    async fn spell(&mut self) {
        let rate = self.random.choice([0, 1, 3, 10, 30]).unwrap();
        self.inbox.state().frozen = self.random.u8(..4) == 0;
        self.inbox.state().offline = rate < 30 && self.random.u8(..6) == 0;
        self.inbox.state().stream_status = (self.random.u8(..8) == 0).then_some(502);
        let reads = self.random.u8(..6) > 0;
        for _ in 0..self.random.u32(1..60) {
            self.fault().await;
            for _ in 0..rate {
                self.inbox.state().add(1);
                sleep(SECOND / rate).await;
            }
            if reads {
                let quiet = if rate == 0 { SECOND } else { Duration::from_millis(1) };
                self.got.extend(drain_busy(&mut self.stream, quiet).await);
            }
        }
    }

    async fn fault(&mut self) {
        if self.random.u8(..100) == 0 {
            self.stream = resume(&self.inbox, self.stream.checkpoint()).await;
        }
        let mut state = self.inbox.state();
        let jump = self.random.u32(1..100_000);
        match self.random.u8(..50) {
            0 | 1 => state.stream = None,
            2 => state.second -= jump,
            3 => state.second += jump,
            4 => {
                state.second += jump;
                state.add(1);
                state.second -= jump;
            }
            5 => state.add(self.random.u32(..150)),
            6 if state.list.len() > 30 => {
                let place = state.list.len() - self.random.usize(1..30);
                self.optional.insert(state.list.remove(place).0);
            }
            7 => {
                state.add_to_list();
                self.optional.insert(state.last_id);
            }
            _ => {}
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_comes_once_and_in_order_whatever_the_times_rates_and_disconnects() {
    for seed in 0..8 {
        let mut run = Run::start(seed).await;
        let first = run.inbox.state().last_id + 1;
        for _ in 0..8 {
            run.spell().await;
        }
        let Run { inbox, mut stream, mut got, optional, .. } = run;
        inbox.state().offline = false;
        got.extend(drain_busy(&mut stream, 30 * MINUTE).await);
        got.extend(drain_busy(&mut resume(&inbox, stream.checkpoint()).await, 10 * MINUTE).await);

        assert_eq!(got.iter().collect::<HashSet<_>>().len(), got.len(), "seed {seed} repeats");
        let mut expected = ids(first, inbox.state().last_id);
        expected.retain(|id| !optional.contains(id));
        got.retain(|id| !optional.contains(id));
        let parting = got.iter().zip(&expected).find(|(got, expected)| got != expected);
        assert_eq!((parting, got.len()), (None, expected.len()), "seed {seed}");
    }
}
