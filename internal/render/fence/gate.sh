ask() { printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 1 $1 $2 2>/dev/null | tail -n 1; }
answers() { [ "$(ask $ip $1)" = "$ip" ]; }
hosts="$(env | sed -n 's/.*QUALIFICATION_WITNESS.*_SERVICE_HOST=//p') qualification-witness"
until=$(($(date +%s) + 240)) leaks=0
while [ $(date +%s) -lt $until ]; do
  ip=$({ for i in 1 2 3; do for host in $hosts; do ask $host 65534 & done; sleep 0.3; done & } | head -n 1)
  while [ "$ip" ] && answers 65534; do
    case $(for i in $(seq $((2 + leaks / 4))); do answers 65535 && echo leak & sleep 0.1; answers 65534 || exit; done; wait; echo held) in
      held) answers 65534 && exit 0 ;;
      *leak*) leaks=$((leaks + 1)) ;;
    esac
    [ $leaks -gt 35 ] && echo "NetworkPolicy is not enforced for this pod" && exit 78
    sleep 0.2
  done
  sleep 0.2
done
echo "the Service qualification-witness does not answer"; exit 69
