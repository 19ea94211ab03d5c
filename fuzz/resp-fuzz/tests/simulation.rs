//! The simulation, as the client's check and as users call it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use resp_fuzz::simulation::{Simulation, Topology};

/// Each test takes a share of the seeds, so that they use every core.
#[test]
fn the_client_keeps_its_promises_on_the_first_seeds() {
    let summary = Simulation::new().runs(100).check_client().unwrap();
    assert!(summary.calls >= 100 * 1000 && summary.mishaps >= 100, "{summary:?}");
}

#[test]
fn the_client_keeps_its_promises_in_a_cluster() {
    let simulation = Simulation::new().seed(100).topology(Topology::Cluster);
    assert_eq!(simulation.runs(100).check_client().unwrap().runs, 100);
}

/// In these, a former primary is left with one migrating slot, and then loses that too.
#[test]
fn keyspace_events_come_once_after_a_primary_loses_its_last_slot() {
    for seed in [33_913, 47_854, 147_552, 192_394] {
        assert_eq!(Simulation::new().seed(seed).runs(1).check_client().unwrap().runs, 1);
    }
}

#[test]
fn a_seed_gives_one_digest_and_another_seed_another() {
    let digest = |seed| Simulation::new().seed(seed).runs(4).check_client().unwrap().digest;
    assert_eq!(digest(7), digest(7));
    assert_ne!(digest(7), digest(8));
}

#[test]
fn a_blind_retry_is_found_with_the_one_mishap_that_shows_it_and_its_seed_repeats() {
    let run = |simulation: Simulation| {
        simulation.run(async |redis, world| {
            while redis.incr("orders").await.is_err() {}
            world.calm().await;
            let count = world.deployment().run(["GET", "orders"])?;
            if count.as_str() == Some("2") { Err("counted twice".into()) } else { Ok(()) }
        })
    };
    let failure = run(Simulation::new()).unwrap_err();
    let text = failure.to_string();
    assert!(text.ends_with("counted twice") && text.matches(" s  ").count() == 1, "{text}");
    let again = Simulation::new().seed(failure.seed()).runs(1);
    assert_eq!(run(again.clone()).unwrap_err().to_string(), text);
    assert!(!text.contains("INCR"), "{text}");
    assert!(run(again.trace()).unwrap_err().to_string().matches("INCR $6 orders").count() >= 2);
}

#[test]
fn only_a_simulation_that_loses_writes_empties_a_lone_server() {
    let run = |simulation: Simulation| {
        simulation.topology(Topology::Standalone).runs(100).run(async |_, world| {
            world.deployment().run(["SET", "k", "v"])?;
            world.calm().await;
            assert!(!world.deployment().run(["GET", "k"])?.is_null(), "the key is gone");
            Ok(())
        })
    };
    run(Simulation::new()).unwrap();
    let text = run(Simulation::new().lose_writes()).unwrap_err().to_string();
    assert!(text.contains("loses its data") && text.contains("the key is gone"), "{text}");
}

#[tokio::test]
async fn a_panic_in_a_task_and_a_hang_are_failures_also_inside_an_async_test() {
    let panicked = Simulation::new().run(async |_, _| {
        let _ = tokio::spawn(async { panic!("in a task") }).await;
        Ok(())
    });
    assert!(panicked.unwrap_err().to_string().contains("in a task"));
    let hung = Simulation::new().topology(Topology::Standalone).run(async |redis, _| {
        redis.close().await;
        std::future::pending().await
    });
    assert!(hung.unwrap_err().to_string().starts_with("seed 0: the scenario hangs"));
}

#[test]
fn a_scenario_that_depends_on_the_outside_is_said_not_to_repeat() {
    let runs = AtomicU64::new(0);
    let outcome = Simulation::new().run(async |_, _| {
        tokio::time::sleep(Duration::from_millis(1)).await;
        if runs.fetch_add(1, Ordering::Relaxed) == 1 { Err("once".into()) } else { Ok(()) }
    });
    assert!(outcome.unwrap_err().to_string().contains("does not repeat"));
}
