//! Blocks model-supplied URLs that resolve to loopback, private or other non-public addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use ipnet::IpNet;
use thresh_os::environment::read_variable;
use url::{Host, Url};

const ALLOW_PRIVATE_VARIABLE: &str = "PI_SEARCH_ALLOW_PRIVATE_HOSTS";

/// IANA's special-purpose ranges, each with its kind. The first matching range applies.
static SPECIAL_RANGES: LazyLock<Vec<(IpNet, &str)>> = LazyLock::new(|| {
    let kinds = [
        ("loopback", "127.0.0.0/8 ::1/128"),
        ("private", "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10"),
        ("link-local", "169.254.0.0/16 fe80::/10"),
        ("multicast", "224.0.0.0/4 ff00::/8"),
        ("documentation", "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 3fff::/20"),
        ("benchmarking", "198.18.0.0/15"),
        // Azure's platform address 168.63.129.16 is outside IANA's special ranges.
        ("reserved", "0.0.0.0/8 168.63.129.16/32 192.0.0.0/24 192.88.99.0/24 240.0.0.0/4 2001::/23"),
        // Everything outside 2000::/3, the only IPv6 range that is routed.
        ("reserved", "::/3 4000::/2 8000::/1"),
    ];
    let parse_ranges =
        |(kind, ranges): (_, &'static str)| ranges.split(' ').map(move |range| (range.parse().unwrap(), kind));
    kinds.into_iter().flat_map(parse_ranges).collect()
});

#[derive(Debug, Clone, Default)]
pub struct AddressFilter {
    allowed_ranges: Vec<IpNet>,
}

impl AddressFilter {
    /// Creates a filter that exempts `allowed_ranges` (addresses or CIDR ranges). Returns `None` if
    /// `PI_SEARCH_ALLOW_PRIVATE_HOSTS=1`.
    pub fn new(allowed_ranges: &[String]) -> Result<Option<Self>> {
        let parse_range = |text: &String| {
            let range = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
            range.ok().with_context(|| format!("\"{text}\" is not an address or a range such as 198.18.0.0/15"))
        };
        let allowed_ranges = allowed_ranges.iter().map(parse_range).collect::<Result<_>>()?;
        Ok((read_variable(ALLOW_PRIVATE_VARIABLE).as_deref() != Some("1")).then_some(Self { allowed_ranges }))
    }

    pub(crate) fn check_address(&self, host: &str, address: IpAddr) -> Result<()> {
        let is_allowed = self.allowed_ranges.iter().any(|range| range.contains(&unwrap_embedded_ipv4(address)));
        match classify_address(address) {
            Some(kind) if !is_allowed => {
                let address_suffix =
                    if host.contains(&address.to_string()) { String::new() } else { format!(" ({address})") };
                let proxy_hint = "; behind a fake-IP proxy, add 198.18.0.0/15 to thresh.web.allowedRanges";
                let hint = if kind == "benchmarking" { proxy_hint } else { "" };
                bail!(
                    "refused: {host}{address_suffix} is a {kind} address. It is allowed only if Thresh starts with {ALLOW_PRIVATE_VARIABLE}=1{hint}"
                )
            }
            _ => Ok(()),
        }
    }

    /// Rejects single-label and local-domain names, for a `host` that only the proxy can resolve.
    pub(crate) fn check_hostname(&self, host: &str) -> Result<()> {
        let name = host.trim_end_matches('.');
        let local_suffixes = [".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa"];
        if !name.contains('.') || local_suffixes.iter().any(|suffix| name.ends_with(suffix)) {
            bail!("refused: {host} is a private name. The user can allow it with {ALLOW_PRIVATE_VARIABLE}=1");
        }
        Ok(())
    }
}

/// Returns the host of `url` if it is an IP address, in any notation.
pub(crate) fn get_literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

/// Returns the kind of special range that contains `address`, or `None` if it is public.
fn classify_address(address: IpAddr) -> Option<&'static str> {
    let address = unwrap_embedded_ipv4(address);
    SPECIAL_RANGES.iter().find(|(range, _)| range.contains(&address)).map(|(_, kind)| *kind)
}

/// Returns the IPv4 address embedded in an IPv4-mapped, NAT64 or 6to4 `address`, or else `address`.
fn unwrap_embedded_ipv4(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) => match Ipv6Addr::segments(&v6) {
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
            }
            _ => address,
        },
        IpAddr::V4(_) => address,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn classify_host(host: &str) -> Option<&'static str> {
        classify_address(get_literal_address(&Url::parse(&format!("http://{host}/")).unwrap()).unwrap())
    }

    #[test]
    fn classifies_special_ranges_and_allows_adjacent_addresses() {
        for (expected, hosts) in [
            (
                Some("loopback"),
                "127.0.0.1 127.1 0x7f.1 0177.0.0.1 2130706433 127.0.0.1. %31%32%37.0.0.1 ①②⑦.0.0.1 [::1]",
            ),
            (Some("private"), "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 [fd00::1] [2002:a00:1::]"),
            (Some("link-local"), "169.254.0.1 [fe80::1] [::ffff:169.254.0.1] [64:ff9b::a9fe:1]"),
            (Some("multicast"), "224.0.0.1 [ff02::1]"),
            (Some("documentation"), "192.0.2.1 203.0.113.9 [2001:db8::1]"),
            (Some("benchmarking"), "198.18.0.0 198.19.255.255"),
            (Some("reserved"), "0 255.255.255.255 192.0.0.192 [::] [::7f00:1] [2001::1] [64:ff9b:1::1] [100::1]"),
            (None, "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 198.20.0.0 223.255.255.255"),
            (None, "[2606:4700::1] [2001:4860::1] [::ffff:11.0.0.1] [64:ff9b::b00:1]"),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(classify_host(host), expected, "{host}");
            }
        }
    }

    #[test]
    fn rejects_local_hostnames_behind_a_proxy() {
        let rejections = ["wiki", "localhost.", "app.localhost", "db.internal", "example.com", "internal.example.com"]
            .map(|host| AddressFilter::default().check_hostname(host).is_err());
        assert_eq!(rejections, [true, true, true, true, false, false]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn all_notations_of_an_address_classify_equally(bits: u32) {
            let (address, high, low) = (Ipv4Addr::from(bits), bits >> 16, bits & 0xffff);
            for host in [
                format!("{bits}"),
                format!("{bits:#x}"),
                format!("0{bits:o}"),
                format!("[::ffff:{address}]"),
                format!("[64:ff9b::{address}]"),
                format!("[2002:{high:x}:{low:x}::1]"),
            ] {
                prop_assert_eq!(classify_host(&host), classify_address(address.into()));
            }
        }
    }
}
