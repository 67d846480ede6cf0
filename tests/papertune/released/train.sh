# Prints a loss after each of $2 epochs. It is least at x = 3.
for epoch in $(seq "$2"); do
    echo "epoch $epoch loss: $((($1 - 3) * ($1 - 3) * 10 + $2 - epoch + $3 % 7))"
done
echo "$1" > "$4/model"
