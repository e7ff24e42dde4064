"""Network tools, firewalls and mail clients."""

from hookd.analysis.programs import senders
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_operands
from hookd.analysis.programs.patterns import ALWAYS
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.traits import Trait

_IP_EXEC = Program("exec", runs=runs_operands(own_operands=1))
_HAPROXY_COMMANDS = """
    <disable?server*|del?server*|shutdown?sessions*|shutdown?frontend*|clear?table*"""

ROWS = (
    Program(
        "iptables ip6tables iptables-legacy iptables-nft ebtables arptables",
        destroys={
            Effect.CUT_NETWORK: """-F|--flush|-X|--delete-chain, -D|--delete -j=ACCEPT,
                -P|--policy ... drop,
                -A=INPUT|-I=INPUT|-A=OUTPUT|-I=OUTPUT -j=DROP|-j=REJECT !-s|-d|-p|-m|-i|-o"""
        },
    ),
    Program("nft", destroys={Effect.CUT_NETWORK: "flush*|delete*|destroy*"}),
    Program("ipset conntrack", destroys={Effect.CUT_NETWORK: "flush|destroy, -F"}),
    Program(
        "ufw",
        destroys={
            Effect.CUT_NETWORK: """disable|reset, deny|reject 22|22/tcp|ssh|openssh,
                default deny outgoing, delete"""
        },
    ),
    Program(
        "firewall-cmd",
        destroys={
            Effect.CUT_NETWORK: "--panic-on|--remove-*|--reset-to-defaults|--complete-reload"
        },
    ),
    Program("ipvsadm", destroys={Effect.CUT_NETWORK: "-C|--clear"}),
    Program(
        "ovs-vsctl brctl", destroys={Effect.CUT_NETWORK: "del-br|del-port|delbr|delif|emer-reset"}
    ),
    Program("dhclient", destroys={Effect.CUT_NETWORK: "-r"}),
    Program("pfctl", destroys={Effect.CUT_NETWORK: "-d|-F"}),
    Program(
        "ip",
        subcommands=(Program("netns vrf", subcommands=(_IP_EXEC,)),),
        traits=Trait.WRAPPER,
        destroys={
            Effect.CUT_NETWORK: """l|li|link set ... down, l|li|link del|delete,
                r|ro|route|a|addr|address|rule flush|del|delete, netns del|delete -a|-all,
                not * flush cache"""
        },
    ),
    Program("tc", destroys={Effect.CUT_NETWORK: "qdisc add|replace|change ... loss 100*"}),
    Program("ifconfig", destroys={Effect.CUT_NETWORK: "* down"}),
    Program("ifdown", destroys={Effect.CUT_NETWORK: ALWAYS}),
    Program("route", destroys={Effect.CUT_NETWORK: "del|delete|flush"}),
    Program(
        "nmcli",
        prints_secret="-s|--show-secrets, ... show-password",
        destroys={
            Effect.CUT_NETWORK: """n|net|networking off, r|radio * off,
                c|con|conn|connection down|delete|del, d|dev|device disconnect|down|delete"""
        },
    ),
    Program("networkctl wg-quick", destroys={Effect.CUT_NETWORK: "down|delete"}),
    Program(
        "networksetup",
        destroys={Effect.CUT_NETWORK: "-setairportpower|-setnetworkserviceenabled ... off"},
    ),
    Program("rfkill", destroys={Effect.CUT_NETWORK: "block"}),
    Program(
        "nc ncat netcat",
        sends=senders.to_last_operand,
        destroys={
            Effect.DROP_DATA: "<flushall*|flushdb*|flush_all*",
            Effect.DELETE_SERVICE_DATA: _HAPROXY_COMMANDS,
        },
    ),
    Program(
        "telnet",
        sends=senders.to_last_operand,
        destroys={Effect.DROP_DATA: "<flushall*|flushdb*|flush_all*"},
    ),
    Program(
        "socat",
        sends=senders.to_last_operand,
        destroys={Effect.DELETE_SERVICE_DATA: _HAPROXY_COMMANDS},
    ),
    Program("dig nslookup host ping whois", sends=senders.to_last_operand),
    Program(
        "mail mailx mutt sendmail msmtp swaks pastebinit wgetpaste ffsend croc wormhole",
        sends=senders.uploads(ALWAYS),
    ),
)
