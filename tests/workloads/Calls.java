import java.security.MessageDigest;
import java.util.Collections;

/**
 * Spends its time between methods: in prologues, adapters, stubs and intrinsics. Each method has
 * one caller, so a stack that skips or invents one shows: java Calls SECONDS
 */
public class Calls {
    interface Shape {
        int area(int size);
    }

    static class Square implements Shape {
        public int area(int size) { return square(size) + 1; }
    }

    static class Line implements Shape {
        public int area(int size) { return size + 2; }
    }

    static class Dot implements Shape {
        public int area(int size) { return 3; }
    }

    static final Shape[] SHAPES = { new Square(), new Line(), new Dot() };
    static final byte[] BYTES = new byte[4096];
    static final String TEXT = String.join("", Collections.nCopies(200, "abcdefgh")) + "needle";
    static MessageDigest sha256;
    static volatile int sink;

    static int square(int size) { return size * size; }

    static int shapes(int round) {
        int sum = 0;
        for (int i = 0; i < 3000; i++) sum += SHAPES[i % 3].area(round);
        return sum;
    }

    static int tiny3(int n) { return n ^ 5; }
    static int tiny2(int n) { return tiny3(n) + 1; }
    static int tiny1(int n) { return tiny2(n) + 1; }

    static int tiny(int sum) {
        for (int i = 0; i < 2000; i++) sum += tiny1(sum);
        return sum;
    }

    static int thrower(int n) {
        if (n >= 0) throw new IllegalStateException();
        return n;
    }

    static int passer(int n) { return thrower(n) + 1; }

    static int exceptions(int sum) {
        for (int i = 0; i < 5; i++) {
            try {
                sum += passer(i);
            } catch (IllegalStateException expected) {
                sum++;
            }
        }
        return sum;
    }

    static int math(int round) {
        double sum = 0;
        for (int i = 1; i < 150; i++) sum += Math.sin(i + round) + Math.log(i) + Math.pow(i, 1.1);
        return (int) sum;
    }

    static int digest() { return sha256.digest(BYTES)[0]; }

    static int search() {
        int sum = 0;
        for (int i = 0; i < 20; i++) sum += TEXT.indexOf("needle", i);
        return sum;
    }

    /** Each new phase takes a branch that compiled code has left out. */
    static int surprise(int phase, int n) {
        switch (phase & 7) {
            case 0: return n + 1;
            case 1: return n * 3;
            case 2: return n ^ 9;
            case 3: return n >> 1;
            case 4: return n - 7;
            case 5: return ~n;
            default: return n / 3;
        }
    }

    static int deoptimise(int phase) {
        int sum = 0;
        for (int i = 0; i < 2000; i++) sum += surprise(phase, sum);
        return sum;
    }

    static int round(int round) {
        return shapes(round) + tiny(round) + exceptions(round) + math(round) + digest() + search()
                + deoptimise(round >> 10);
    }

    public static void main(String[] arguments) throws Exception {
        sha256 = MessageDigest.getInstance("SHA-256");
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        System.out.println("started");
        for (int round = 0; System.nanoTime() < end; round++) sink = round(round);
    }
}
