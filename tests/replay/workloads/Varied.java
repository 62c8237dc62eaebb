import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import java.util.zip.Adler32;

/** Runs for ever, in several tiers and in native code. A second thread sleeps. */
public class Varied {
    static final class Point { final long x, y; Point(long x, long y) { this.x = x; this.y = y; } }

    static final byte[] INPUT = new byte[32768];
    static final Point[] KEPT = new Point[256];

    static int wl_leaf(int round) {
        int sum = 0;
        for (int i = 0; i < 20000; i++) sum = sum * 31 + (i ^ round);
        return sum;
    }

    static int wl_middle(int round) {
        return wl_leaf(round) + 1;
    }

    static int wl_outer(int round) {
        return wl_middle(round) + wl_middle(round + 1);
    }

    static void wl_allocate() {
        for (int i = 0; i < KEPT.length; i++) KEPT[i] = new Point(i * 7919 % 257, i);
    }

    static int wl_compare(Point left, Point right) {
        return Long.compare(left.x, right.x);
    }

    static long wl_recurse(int depth) {
        if (depth > 0) return wl_recurse(depth - 1) + 1;
        Adler32 checksum = new Adler32();
        checksum.update(INPUT);
        return checksum.getValue();
    }

    static void wl_sleep() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) {
        IntUnaryOperator work = Varied::wl_outer;
        new Thread(Varied::wl_sleep, "sleeper").start();
        System.out.println("started");
        for (int round = 0, sum = 0; ; round++) {
            sum += work.applyAsInt(sum);
            wl_allocate();
            Arrays.sort(KEPT, Varied::wl_compare);
            sum += (int) wl_recurse(round % 4);
        }
    }
}
