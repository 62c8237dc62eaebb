import java.io.File;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.function.Supplier;

/** Allocates in known ways for -e heap: java Leak leak|ends|mix|promoted|idle. */
public class Leak {
    private static final long SECOND = 1_000_000_000L;

    /** Its fields shift the index by which a heap walk names those of the classes below. */
    interface Limits {
        int MOST = Integer.parseInt("7");
        Object NOTHING = new Object();
    }

    static class Base implements Limits {
        static int count;
        long first;
        Object second;
    }

    static final class Registry extends Base {
        int third;
        final List<Order> orders = new LinkedList<>();
        Object last;
    }

    static final class Order {
        long a, b, c, d, e, f, g, h, i, j, k, l, m, n;
    }

    static final class Garbage {
        long a, b, c, d, e, f;
    }

    static final class OneSecond {
        long born, b, c, d, e, f;
    }

    static final class FiveSeconds {
        long born, b, c, d, e, f;
    }

    static final Registry REGISTRY = new Registry();
    static final List<WeakReference<Order>> SEEN = new ArrayList<>();
    static final ArrayDeque<OneSecond> BRIEF = new ArrayDeque<>();
    static final ArrayDeque<FiveSeconds> LONG = new ArrayDeque<>();
    static final Object[] RING = new Object[200_000];
    static final Supplier<Object> MAKER = () -> new Garbage();
    static volatile Object sink;
    static int next;

    static void keep() {
        Order order = new Order();
        REGISTRY.orders.add(order);
        if (REGISTRY.orders.size() % 4 == 0) {
            SEEN.add(new WeakReference<>(order));
        }
    }

    static void waste() {
        sink = MAKER.get();
    }

    static void holdBriefly(long now) {
        OneSecond object = new OneSecond();
        object.born = now;
        BRIEF.add(object);
        while (now - BRIEF.peek().born > SECOND) {
            BRIEF.remove();
        }
    }

    static void holdLonger(long now) {
        FiveSeconds object = new FiveSeconds();
        object.born = now;
        LONG.add(object);
        while (now - LONG.peek().born > 5 * SECOND) {
            LONG.remove();
        }
    }

    static void leak() {
        for (int i = 0; i < 20; i++) {
            long now = System.nanoTime();
            keep();
            if (i % 2 == 0) {
                holdBriefly(now);
                holdLonger(now);
            }
            for (int j = 0; j < 98; j++) {
                waste();
            }
        }
    }

    /** Half of the bytes are in one large array, and a quarter each in small and middling objects. */
    static void mix() {
        sink = new byte[256 * 1024];
        for (int i = 0; i < 2048; i++) {
            waste();
        }
        for (int i = 0; i < 8; i++) {
            sink = new long[2046];
        }
    }

    /** All of it gets old before it dies, and 13 MB are alive at any time. */
    static void promoted() {
        for (int i = 0; i < 2000; i++) {
            RING[next++ % RING.length] = new Garbage();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        boolean ends = arguments[0].equals("ends");
        while (ends && !new File("go").exists()) {
            Thread.sleep(10);
        }
        System.out.println("started");
        for (int round = 1; !ends || round < 1000; round++) {
            if (round % 100 == 0) {
                System.out.println("round");
            }
            switch (arguments[0]) {
                case "leak":
                case "ends":
                    leak();
                    break;
                case "mix":
                    mix();
                    break;
                case "promoted":
                    promoted();
                    break;
                default:
                    sink = new byte[16384];
            }
            Thread.sleep(1);
        }
    }
}
