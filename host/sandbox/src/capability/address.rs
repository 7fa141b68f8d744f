//! Which IP addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

/// From IANA's special-purpose registries. Of IPv6, only 2000::/3 is public to begin with.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
                  192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                  ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20";
    ranges.split(' ').map(|range| range.parse().expect("a valid range")).collect()
});

/// The IPv4 address that a mapped, NAT64 or 6to4 address stands for.
fn disguised(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let join = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(join(high, low))
        }
        _ => None,
    }
}

pub(super) fn is_public(address: IpAddr) -> bool {
    let address = match address {
        // ISATAP tunnels within a site.
        IpAddr::V6(v6) if matches!(v6.segments(), [_, _, _, _, 0 | 0x200, 0x5efe, _, _]) => return false,
        IpAddr::V6(v6) => disguised(v6).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    };
    !SPECIAL.iter().any(|range| range.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_are_known_in_every_disguise() {
        let private = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 100.127.255.255 \
                       224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1 \
                       ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101:: 2001:0:1::1 2600::5efe:10.0.0.1";
        for address in private.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn public_addresses_pass() {
        for address in
            "1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1".split(' ')
        {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
