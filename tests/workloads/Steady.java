import java.util.HashMap;

/** For tools/bench: works for ever, and writes a byte after each round. */
public class Steady {
    static int sink;

    static int wl_leaf(int round) {
        var counts = new HashMap<String, Integer>();
        for (int i = 0; i < 20000; i++) counts.merge("key" + (i + round) % 500, 1, Integer::sum);
        return counts.size();
    }

    static int wl_middle(int round) { return wl_leaf(round) + 1; }

    static int wl_outer(int round) { return wl_middle(round) + 1; }

    public static void main(String[] arguments) {
        for (int round = 0; ; round++) {
            sink = wl_outer(round);
            System.out.print('.');
            System.out.flush();
        }
    }
}
