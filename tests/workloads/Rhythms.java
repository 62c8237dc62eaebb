/**
 * Rhythms MEGABYTES KIND...: after a line on standard input, allocates that much in each of those
 * ways. The sizes hold with compact headers too.
 */
public class Rhythms {
    static final class Small { long a, b; int c; } // 32 bytes

    static final class Big { long a, b, c, d, e, f, g, h, i; int j; } // 88 bytes

    static final java.util.SplittableRandom RANDOM = new java.util.SplittableRandom(1);
    static volatile Object sink;
    static int work;

    static int small() { sink = new Small(); return 32; }

    static int big() { sink = new Big(); return 88; }

    static int bytes1k() { sink = new byte[1008]; return 1024; }

    static int longs256k() { sink = new long[32766]; return 262144; }

    static int floats1k() { sink = new float[252]; return 1024; }

    static int floats64k() { sink = new float[16380]; return 65536; }

    static int ints20k() { sink = new int[4996]; return 20000; }

    static int chars60k() { sink = new char[29992]; return 60000; }

    static int round(String kind) {
        if (kind.equals("steady")) return small() + big();
        if (kind.equals("arrays")) return ints20k() + chars60k();
        for (int i = 0; i < 20; i++) work = RANDOM.nextInt();
        if (kind.equals("sizes")) return RANDOM.nextInt(257) == 0 ? longs256k() : bytes1k();
        return RANDOM.nextInt(65) == 0 ? floats64k() : floats1k();
    }

    public static void main(String[] arguments) throws Exception {
        long total = 0;
        System.out.println("started");
        System.in.read();
        for (int i = 1; i < arguments.length; i++) {
            for (long end = total + (Long.parseLong(arguments[0]) << 20); total < end; )
                total += round(arguments[i]);
        }
        // A paused probe learns of what it has missed only from a later allocation.
        for (long end = System.nanoTime() + Long.getLong("linger", 0) * 1000000; System.nanoTime() < end; total += round("steady")) {
            for (int i = 0; i < 100000; i++) work = RANDOM.nextInt();
        }
        System.out.println("allocated " + total);
        System.in.read();
    }
}
