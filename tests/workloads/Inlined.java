/**
 * Nearly all of the time is in divide, which is inlined and has no safepoint. The next safepoint is
 * in dispatch. A line on standard input moves it to a loop that has not been compiled yet.
 */
public class Inlined {
    interface Operation {
        long apply(long n);
    }

    static final Operation[] OPERATIONS = { n -> n + 1, n -> n + 2, n -> n + 3, n -> n + 4 };
    static volatile long sink;

    static long divide(long n) {
        n = n / (n >>> 50 | 1) * -77777;
        n = n / (n >>> 51 | 1) * -77777;
        n = n / (n >>> 52 | 1) * -77777;
        n = n / (n >>> 53 | 1) * -77777;
        n = n / (n >>> 54 | 1) * -77777;
        return n / (n >>> 55 | 1) * -77777;
    }

    static long dispatch(long n, int i) { return OPERATIONS[i & 3].apply(n); }

    static long early(long n) {
        for (int i = 0; i < 1000; i++) n = dispatch(divide(n | 1L << 61), i);
        return n;
    }

    static long late(long n) {
        for (int i = 0; i < 1000; i++) n = dispatch(divide(n | 1L << 61), i);
        return n;
    }

    static long alone(long n) {
        for (int i = 0; i < 1000; i++) n = n / (n >>> 50 | 1) * -77777 | 1L << 61;
        return n;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 2000; i++) sink = alone(early(sink));
        System.out.println("started");
        while (System.in.available() == 0) {
            for (int i = 0; i < 100; i++) sink = alone(early(sink));
        }
        for (int i = 0; i < 10000; i++) sink = late(early(sink));
    }
}
