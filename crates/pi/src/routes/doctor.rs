//! The methods of the `doctor` feature.

use thresh_host::doctor::{DescribeSetup, Setup, StartupNotices};

use crate::protocol::methods;

methods! {
    engine {
        "doctor/notices": StartupNotices => Vec<String>,
    }
    host {
        "doctor/setup": DescribeSetup => Setup,
    }
}
