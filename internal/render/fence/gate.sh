ask() { printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 1 $1 $2 2>/dev/null | tail -n 1; }
hosts="$(env | sed -n 's/.*QUALIFICATION_WITNESS.*_SERVICE_HOST=//p') qualification-witness"
until=$(($(date +%s) + 240)) leaks=0
while [ $(date +%s) -lt $until ]; do
  for host in $hosts; do ip=$(ask $host 65534); [ "$ip" ] && break; done
  held=0
  while [ "$ip" ] && [ "$(ask $ip 65534)" = "$ip" ]; do
    [ $held -ge $((2 + leaks / 4)) ] && exit 0
    [ "$(ask $ip 65535)" != "$ip" ] && held=$((held + 1)) && continue
    held=0 leaks=$((leaks + 1))
    [ $leaks -gt 35 ] && echo "NetworkPolicy is not enforced for this pod" && exit 78
    [ $leaks -le 5 ] && sleep 0.2 || sleep 1
  done
  sleep 0.2
done
echo "the Service qualification-witness does not answer"; exit 69
